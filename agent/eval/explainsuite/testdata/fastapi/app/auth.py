"""Authentication: password hashes and JWT access tokens."""

import os
from datetime import UTC, datetime, timedelta
from typing import Annotated

import bcrypt
import jwt
from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app import storage
from app.models import User

SECRET_KEY: str = os.environ["SECRET_KEY"]
ALGORITHM: str = "HS256"
TOKEN_LIFETIME: timedelta = timedelta(minutes=30)


def hash_password(password: str) -> bytes:
    return bcrypt.hashpw(password.encode()[:72], bcrypt.gensalt())


def verify_password(password: str, hashed: bytes) -> bool:
    return bcrypt.checkpw(password.encode()[:72], hashed)


def create_token(user_id: int) -> str:
    claims = {"sub": str(user_id), "exp": datetime.now(UTC) + TOKEN_LIFETIME}
    return jwt.encode(claims, SECRET_KEY, algorithm=ALGORITHM)


def current_user(
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> User:
    try:
        claims = jwt.decode(bearer.credentials, SECRET_KEY, algorithms=[ALGORITHM])
    except jwt.InvalidTokenError as error:
        raise HTTPException(401, "invalid token") from error
    user = storage.get_user(int(claims["sub"]))
    if user is None:
        raise HTTPException(401, "unknown user")
    return user
