"""A run's frames, masks and rig in one MCAP file. docs/recording.md specifies it."""
