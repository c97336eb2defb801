"""Work that runs on."""
