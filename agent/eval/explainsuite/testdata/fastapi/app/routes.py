"""The HTTP endpoints."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException

from app import auth, storage
from app.models import Credentials, Token, User, UserCreate

router: APIRouter = APIRouter()
SignedIn = Annotated[User, Depends(auth.current_user)]


@router.post("/register", status_code=201)
def register(new: UserCreate) -> User:
    user = storage.add_user(new, auth.hash_password(new.password))
    if user is None:
        raise HTTPException(409, "that email is taken")
    return user


@router.post("/login")
def login(credentials: Credentials) -> Token:
    found = storage.find_login(credentials.email)
    if found is None or not auth.verify_password(credentials.password, found[1]):
        raise HTTPException(401, "wrong email or password")
    return Token(access_token=auth.create_token(found[0]))


@router.get("/users")
def list_users(_: SignedIn) -> list[User]:
    return storage.list_users()


@router.get("/users/me")
def read_me(user: SignedIn) -> User:
    return user


@router.delete("/users/{user_id}", status_code=204)
def delete_user(user_id: int, user: SignedIn) -> None:
    if user.id != user_id:
        raise HTTPException(403, "you can delete only your own account")
    storage.delete_user(user_id)
