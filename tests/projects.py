"""Small Alembic projects on disk, in the layouts that the child process meets."""

from contextlib import chdir
from textwrap import dedent

from gate.workflows.database.request import DatabaseRequest
from gate.workflows.database.setting import Setting
from migrations_check.address import parse_address
from migrations_check.database import open_database
from tests.gate_db import alembic_project
from tests.support import write_files

CREATE = 'op.create_table("orders", sa.Column("id", sa.Integer, primary_key=True), sa.Column("total", sa.Integer))'
MODELS = """\
import sqlalchemy as sa

metadata = sa.MetaData()
sa.Table("orders", metadata, sa.Column("id", sa.Integer, primary_key=True), sa.Column("total", sa.Integer))
"""
ASYNC_ENV = """\
import asyncio

from alembic import context
from sqlalchemy.ext.asyncio import async_engine_from_config

from models import metadata


def migrate(connection):
    context.configure(connection=connection, target_metadata=metadata)
    with context.begin_transaction():
        context.run_migrations()


async def main():
    engine = async_engine_from_config(context.config.get_section("alembic"), prefix="sqlalchemy.")
    async with engine.connect() as connection:
        await connection.exec_driver_sql("SELECT 1")
        await connection.commit()
        await connection.run_sync(migrate)
    await engine.dispose()


asyncio.run(main())
"""
FLASK = {
    "alembic.ini": None,
    "models.py": None,
    "migrations/alembic.ini": "[alembic]\n",
    "migrations/env.py": """
        from alembic import context
        from flask import current_app

        db = current_app.extensions["migrate"].db
        with db.engine.connect() as connection:
            context.configure(connection=connection, target_metadata=db.metadata)
            with context.begin_transaction():
                context.run_migrations()
    """,
    "shop/__init__.py": """
        from flask import Flask
        from flask_migrate import Migrate, upgrade
        from flask_sqlalchemy import SQLAlchemy

        db = SQLAlchemy()

        class Orders(db.Model):
            id = db.Column(db.Integer, primary_key=True)
            total = db.Column(db.Integer)

        def create_app():
            app = Flask(__name__, instance_path=__path__[0])
            app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///development.db"
            db.init_app(app)
            Migrate(app, db)
            with app.app_context():
                db.create_all()
                upgrade()
                if not Orders.query.count():
                    open("cache", "w").write("a new installation")
            return app
    """,
}


def env_py(before="", engine='sa.create_engine(os.environ["PG_DSN"])', connected="pass", options=""):
    return f"""\
import os
import sqlalchemy as sa
from alembic import context
from models import metadata
{dedent(before)}
with {engine}.begin() as connection:
    {connected}
    context.configure(connection=connection, target_metadata=metadata, {options})
    context.run_migrations()
"""


def project_in(folder, files, *upgrades):
    """As the gate reads it. `files` go over the usual ones, and None takes one away."""
    usual = alembic_project(*upgrades or [(CREATE, 'op.drop_table("orders")')]) | {"models.py": MODELS}
    write_files(folder, {path: text for path, text in (usual | files).items() if text is not None})
    with chdir(folder):
        return Setting(DatabaseRequest()).project


def tables_of(database):
    with open_database(parse_address(database.url)) as opened:
        return sorted(name.name for name in opened.catalog().tables)
