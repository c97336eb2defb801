"""Arrays in, masks out: no files, sockets or clocks."""
