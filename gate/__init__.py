"""The commands, the readers that turn files into the model, and the reports."""

__version__ = "0.1.0"
