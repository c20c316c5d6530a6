"""An image inside its pod: who it runs as, what is mounted over it, and where it may write."""
