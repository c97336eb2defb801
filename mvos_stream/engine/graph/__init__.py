"""Equation 8 and its minimum cut."""
