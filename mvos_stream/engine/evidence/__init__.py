"""Cues for the unary term, each a log-odds: positive means subject."""
