"""A stream's own timestamps, on this host's clock. All times are in nanoseconds."""

from collections import deque
from itertools import pairwise

_SPAN_NS = 500_000_000
_SPANS = 7  # they outlast a hiccup of the network, and a drift of 100 ppm comes to 0.35 ms over them
_JUMP_BACK_NS = 500_000_000  # B-frames go back by less
_SLIP_NS = _SPAN_NS // 100
_SLIPS = 3


class StreamClock:
    """The network only ever adds delay, so the least delayed of the recent frames gives the offset."""

    def __init__(self) -> None:
        self._least_lags: deque[int] = deque(maxlen=_SPANS)  # of each span; the last is still open
        self._span_ends_ns = self._last_stream_ns = 0

    def stamp(self, stream_ns: int | None, arrival_ns: int) -> int:
        """When the frame would have come without delay; never after its arrival."""
        if stream_ns is None:
            return arrival_ns
        if stream_ns < self._last_stream_ns - _JUMP_BACK_NS or stream_ns == self._last_stream_ns:
            self._least_lags.clear()
        self._last_stream_ns, lag = stream_ns, arrival_ns - stream_ns
        if self._least_lags and arrival_ns < self._span_ends_ns:
            self._least_lags[-1] = min(self._least_lags[-1], lag)
        else:
            self._least_lags.append(lag)
            self._span_ends_ns = arrival_ns + _SPAN_NS
        return arrival_ns if self._is_made_up() else stream_ns + min(self._least_lags)

    def _is_made_up(self) -> bool:
        """No real clock loses 1% span after span: such stamps count frames, at a rate that is not kept."""
        closed = list(self._least_lags)[-_SLIPS - 2 : -1]
        return sum(later - earlier > _SLIP_NS for earlier, later in pairwise(closed)) == _SLIPS
