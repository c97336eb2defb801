"""The edges of the graph: within a view, across views and through time."""
