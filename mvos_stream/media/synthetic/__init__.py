"""A seeded synthetic studio with exact masks, for the demo, the tests and the benchmarks.

The world is in metres, with z up and the floor at z = 0. The stage is round the origin.
"""

from mvos_stream.media.synthetic.motion import Timeline
from mvos_stream.media.synthetic.scene import Scene

__all__ = ["Scene", "Timeline"]
