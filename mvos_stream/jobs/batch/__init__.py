"""Long or many takes on Dask. Workers meet on shared storage, and the scheduler carries only short notes."""
