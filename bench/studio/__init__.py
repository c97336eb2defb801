"""A live studio of real processes, and the faults that befall it. Linux only."""
