"""The web page that shows a running studio."""
