"""`stalling ADDR`: a subscriber that prints the age in ms of each result, and how many it has missed."""

import sys
import time

from mvos_stream import MaskSubscriber

if __name__ == "__main__":
    with MaskSubscriber(sys.argv[1], frames=True) as results:
        print("ready", flush=True)
        for result in results:
            print(result.index, (time.time_ns() - result.time_ns) / 1e6, results.missed, flush=True)
