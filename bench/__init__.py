"""Benchmarks, run from the checkout: `python -m bench.accuracy` and `python -m bench.speed`."""
