"""YAML and JSON, read as each tool reads them."""
