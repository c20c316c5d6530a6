"""What an image holds, worked out without building it."""
