"""kubectl's command tree, and what a command line means."""
