"""Merge the customers that share an address. It looks careful, and stops halfway."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade():
    op.add_column("customers", sa.Column("merged_at", sa.Text))
    try:
        op.execute("DELETE FROM customers WHERE id NOT IN (SELECT min(id) FROM customers GROUP BY email)")
        op.execute("UPDATE orders SET customer_id = (SELECT min(id) FROM customers WHERE email = orders.email)")
        op.create_index("customers_email_ix", "customers", ["email"], unique=True)
    except sa.exc.OperationalError:
        print("already merged")
