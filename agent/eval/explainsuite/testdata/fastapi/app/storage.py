"""The database layer: plain SQL on one SQLite file."""

import os
import sqlite3
from contextlib import closing

from app.models import User, UserCreate

DATABASE_PATH: str = os.environ.get("DATABASE_PATH", "users.db")


def execute(sql: str, *parameters: object) -> list[sqlite3.Row]:
    with closing(sqlite3.connect(DATABASE_PATH)) as connection, connection:
        connection.row_factory = sqlite3.Row
        return connection.execute(sql, parameters).fetchall()


def create_tables() -> None:
    execute(
        "CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY AUTOINCREMENT,"
        " email TEXT UNIQUE NOT NULL, full_name TEXT NOT NULL, password_hash BLOB NOT NULL)"
    )


def add_user(new: UserCreate, password_hash: bytes) -> User | None:
    rows = execute(
        "INSERT OR IGNORE INTO users (email, full_name, password_hash) VALUES (?, ?, ?) RETURNING *",
        new.email, new.full_name, password_hash,
    )
    return User(**rows[0]) if rows else None


def get_user(user_id: int) -> User | None:
    rows = execute("SELECT * FROM users WHERE id = ?", user_id)
    return User(**rows[0]) if rows else None


def find_login(email: str) -> tuple[int, bytes] | None:
    rows = execute("SELECT id, password_hash FROM users WHERE email = ?", email)
    return (rows[0]["id"], rows[0]["password_hash"]) if rows else None


def list_users() -> list[User]:
    return [User(**row) for row in execute("SELECT * FROM users ORDER BY id")]


def delete_user(user_id: int) -> None:
    execute("DELETE FROM users WHERE id = ?", user_id)
