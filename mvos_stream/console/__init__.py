"""The operator's web page, on a running node or on a recorded take."""
