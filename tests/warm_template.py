"""What the processes of fork_kit.py have loaded before they start."""

import functools
import importlib

from mvos_stream.cli.process import loading, reuse_freed_memory, spare_opencv_threads

reuse_freed_memory()
spare_opencv_threads()  # a fork would lose them
with loading():
    from mvos_stream.core.options import Options
    from mvos_stream.engine import warm_up

    warm_up.warm_up = functools.cache(warm_up.warm_up)
    warm_up.warm_up(Options().method, Options().superpixels)
    for name in (
        "cli.main",
        "console.server",
        "jobs.batch.course",
        "studio.node.serve",
        "studio.recorder.record",
    ):
        importlib.import_module(f"mvos_stream.{name}")
