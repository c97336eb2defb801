"""Studio files, and the supervisor that runs them."""
