"""Turns an environment's sources into the objects that it deploys."""
