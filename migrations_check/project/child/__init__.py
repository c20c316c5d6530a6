"""What runs on the project's interpreter: Python 3.8 and later, with the project's own SQLAlchemy and Alembic.

It imports nothing of the gate. `start.py` loads this folder under a private name, so its imports are relative.
"""
