"""A limit on how often something may happen. The clock comes in as `now`, in seconds."""

import math

LOG_PERIOD_S = 5.0  # between two log lines about one kind of trouble


class Allowance:
    def __init__(self, amount: int, period_s: float = 1.0) -> None:
        self._amount, self._period_s = amount, period_s
        self._left, self._renewed_at = 0, -math.inf

    def spend(self, now: float, amount: int = 1) -> bool:
        """False if this period has not that much left."""
        if now - self._renewed_at >= self._period_s:
            self._left, self._renewed_at = self._amount, now
        if self._left < amount:
            return False
        self._left -= amount
        return True
