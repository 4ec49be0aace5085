"""What differs between targets: how tables are written and how queues are set."""
