"""The application: creates the tables and mounts the routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from app import routes, storage


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    storage.create_tables()
    yield


app: FastAPI = FastAPI(title="User service", lifespan=lifespan)
app.include_router(routes.router)
