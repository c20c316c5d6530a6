import os

from alembic import context
from models import metadata
from sqlalchemy import create_engine

with create_engine(os.environ["SHOP_DB"]).connect() as connection:
    context.configure(connection=connection, target_metadata=metadata)
    with context.begin_transaction():
        context.run_migrations()
