"""What a node publishes, stored."""
