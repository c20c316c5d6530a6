"""What `gate db verify` asks, other than orphans: a planner a module."""
