"""Strokes in the default method. They mend the tracker's masks and teach it nothing, so undoing is exact."""
