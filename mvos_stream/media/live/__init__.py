"""Sources of live frames: devices, network streams, and video files that play as if live."""
