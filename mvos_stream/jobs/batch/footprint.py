"""How many workers this machine can hold, judged before any take is opened."""

import logging
from collections.abc import Iterable
from math import prod

from mvos_stream.core.errors import InputError
from mvos_stream.core.options import Options
from mvos_stream.core.rig import Rig
from mvos_stream.jobs.batch.order import Order

BASE_BYTES, PRIOR_BYTES = 400e6, 2e9
CAMERA_BYTES, PIXEL_BYTES = 20e6, 22  # the engine's; and those of the decoder and the frames under way
UNKNOWN_BYTES = 2e9
USABLE = 0.8  # of the machine's memory


def workers_for(orders: Iterable[Order], cores: int, memory_bytes: int) -> int:
    return max(1, min(cores, int(USABLE * memory_bytes / max(map(_bytes_for, orders)))))


def _bytes_for(order: Order) -> float:
    reading, engine = order.wishes.reading, order.wishes.engine
    model = 0.0 if engine.get("prior", Options.prior) == Options.prior else PRIOR_BYTES
    logging.disable(logging.WARNING)  # a worker will say it, with the take's name
    try:
        rig = Rig.load(reading.get("rig") or order.take, reading.get("size"))
    except InputError, OSError:  # some calibrations get their sizes from the footage
        return UNKNOWN_BYTES + model
    finally:
        logging.disable(logging.NOTSET)
    views = sorted((CAMERA_BYTES + PIXEL_BYTES * prod(camera.size) for camera in rig.cameras), reverse=True)
    return BASE_BYTES + model + sum(views[: len(reading.get("cameras") or views)])
