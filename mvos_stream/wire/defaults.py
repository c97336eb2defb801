"""Defaults that the command line shows. This module imports nothing, so that --help stays quick."""

FRAMES_ADDRESS = "tcp://127.0.0.1:5570"
MASKS_ADDRESS = "tcp://127.0.0.1:5571"
DEADLINE_S = 0.2  # how long a live instant waits for a late view
