"""Masks from elsewhere, a user's or a model's, as evidence."""
