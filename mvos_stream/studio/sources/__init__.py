"""Programs that send frames to a node."""
