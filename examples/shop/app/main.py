import os

import psycopg
from fastapi import FastAPI

DSN = os.environ["SHOP_DSN"]
app = FastAPI()


@app.get("/health")
def health() -> dict[str, str]:
    return {"status": "ok"}


@app.get("/products")
def products() -> list[str]:
    with psycopg.connect(DSN) as connection:
        return [name for (name,) in connection.execute("SELECT name FROM products ORDER BY name")]
