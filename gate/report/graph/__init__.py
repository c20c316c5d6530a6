"""The linked model as a picture."""
