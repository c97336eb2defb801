"""The frames that a take's background is learned from."""

from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import pairwise

from mvos_stream.core.instant import Instant
from mvos_stream.take import Take

SPELLS, SPELL_S = 10, 2.0


class Excerpt:
    """All of a short take. Of a long one, a few spells: learning is one pass, which no cluster can share."""

    def __init__(self, take: Take, hinted: Iterable[int] = ()) -> None:
        """A spell begins at the first of the `hinted` frames in its part of the take, if there is one."""
        frames, spell = take.indices, max(1, round(SPELL_S * take.fps))
        self._take, self.spans = take, [frames]
        if len(take) > SPELLS * spell:
            ends = (len(frames) * number // SPELLS for number in range(SPELLS + 1))
            self.spans, hinted = [], sorted(hinted)
            for part in (frames[start:stop] for start, stop in pairwise(ends)):
                start = min(next(filter(part.__contains__, hinted), part.start), part.stop - spell)
                self.spans.append(range(start, start + spell))

    def __len__(self) -> int:
        return sum(len(self._take.within(span)) for span in self.spans)

    def __iter__(self) -> Generator[Instant]:
        for span in self.spans:
            with closing(iter(self._take.within(span))) as instants:
                yield from instants
