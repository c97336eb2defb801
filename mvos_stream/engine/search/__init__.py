"""Finding the subject in one instant with no history: a still scene, a start, or a lost subject."""
