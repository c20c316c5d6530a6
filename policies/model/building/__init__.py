"""What happens while an image is built."""
