"""One package a dialect. Each has `DATABASE`, its class, and `connect` and `explain`."""
