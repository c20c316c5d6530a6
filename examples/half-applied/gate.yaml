database: {url_env: SHOP_DB, alembic: alembic.ini}
