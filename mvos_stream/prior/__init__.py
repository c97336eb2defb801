"""A trained model's masks as hints, with no prompt from the user."""
