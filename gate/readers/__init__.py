"""Turns files into the model. Nothing here runs the repository's code."""
