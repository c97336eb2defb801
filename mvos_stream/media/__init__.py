"""Takes, video files, mask folders and the synthetic studio."""
