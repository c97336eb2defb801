"""`wrong_clock OFFSET DRIFT STEP MODULE ARGUMENT...` runs a module on a host whose clocks are off.

Its Unix time is OFFSET seconds ahead, and steps by STEP at each SIGUSR1. Both that and its steady clock
gain DRIFT seconds a second.
"""

import runpy
import signal
import sys
import time


def main() -> None:
    offset_s, drift, step_s = map(float, sys.argv[1:4])
    unix_ns, steady_ns = time.time_ns, time.perf_counter_ns
    began_ns, ahead_ns = steady_ns(), round(offset_s * 1e9)

    def step(*_: object) -> None:
        nonlocal ahead_ns
        ahead_ns += round(step_s * 1e9)

    def gained_ns() -> int:
        return round(drift * (steady_ns() - began_ns))

    signal.signal(signal.SIGUSR1, step)
    time.time_ns = lambda: unix_ns() + gained_ns() + ahead_ns
    time.perf_counter_ns = lambda: steady_ns() + gained_ns() - began_ns
    sys.argv = sys.argv[4:]
    runpy.run_module(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
