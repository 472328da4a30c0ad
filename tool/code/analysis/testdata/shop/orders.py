import os
import sqlite3


class OrderError(Exception):
    pass


def totals(ids: list[int]) -> list[int]:
    db = sqlite3.connect(os.environ["SHOP_DB"])
    return [db.execute("select total from orders where id = ?", [i]).fetchone()[0] for i in ids]
