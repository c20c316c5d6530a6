"""The commands, the readers that turn files into the model, and the reports."""
