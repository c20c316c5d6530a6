"""What the readers understood: typed values that know their file, line and column."""
