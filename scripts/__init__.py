"""Programs that write the generated files."""
