"""What each command does, whichever door it was called through."""
