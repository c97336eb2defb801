"""Which source each camera is named like."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from mvos_stream.calibration.project import Shelf, Source
from mvos_stream.media.files import name_key

type Words = tuple[str, ...]
type Matches = dict[str, list[Source]]  # per camera that has any; several are a tie

_WORD = re.compile(r"[0-9]+|[^\W0-9_]+")
_CAMERA_WORDS = ("cam", "camera", "port", "view", "c")


def by_name(names: Mapping[str, Sequence[str]], shelf: Shelf) -> Matches:
    """`names` are each camera's own and its aliases. Exactly, or else as cam_1 is Cam01."""
    spellings: tuple[Callable[[str], Hashable], ...] = (lambda name: name_key(name).replace("/", "_"), _words)
    matches: Matches = {}
    for spell in spellings:
        index = defaultdict(list)
        for source in _free(shelf, matches):
            for label in {spell(source.label), spell(source.label.rpartition("/")[2])}:
                index[label].append(source)
        for camera in (camera for camera in names if camera not in matches):
            if found := next((index[key] for key in map(spell, names[camera]) if key and key in index), None):
                matches[camera] = found
    return matches


def by_pattern(
    cameras: Sequence[str], wanted: Collection[str], shelf: Shelf, given: Mapping[str, Path]
) -> Matches:
    """Files named alike but for the part that tells the cameras apart: take3_cam2 for int_cam2_img.

    Of several such sets, the one that the `given` pairs belong to counts.
    """
    keys = _distinctions(cameras)
    camera_of = {key: camera for camera, key in keys.items()}
    sets: dict[tuple[Words, Words], dict[str, Source]] = defaultdict(dict)
    for source in shelf:
        for before, key, after in _spans(_words(source.label), {len(key) for key in camera_of}):
            if key in camera_of:
                sets[_without(before, key), _without(after, key)][camera_of[key]] = source
    whole = {around: found for around, found in sets.items() if found.keys() >= set(wanted)}
    chosen = {
        around: found
        for around, found in whole.items()
        if any(camera in found and found[camera].path.samefile(path) for camera, path in given.items())
    }
    # cam1 before cam1_overlay, and take1_cam<n> before take<n>_cam1.
    sets = chosen or {around: found for around, found in whole.items() if _follows_camera(around[0])} or whole
    plain = [found for around, found in sets.items() if not any(_extends(around, other) for other in sets)]
    return {camera: list(dict.fromkeys(found[camera] for found in plain)) for camera in wanted if plain}


def by_mention(names: Mapping[str, Sequence[str]], shelf: Shelf) -> Matches:
    """Files that hold a camera's name among parts of their own, such as the time: cam2_120003."""
    camera_of = {_words(name): camera for camera, known in names.items() for name in known}
    matches: Matches = defaultdict(list)
    for source in shelf:
        spans = _spans(_words(source.label), set(map(len, camera_of)) - {0})
        named = {
            camera_of[key]
            for before, key, _ in spans
            if key in camera_of and (len("".join(key)) > 2 or _follows_camera(before))
        }
        if len(named) == 1:
            matches[named.pop()].append(source)
    return dict(matches)


def _words(name: str) -> Words:
    """Runs of letters, with camA as two, and numbers without their leading zeros."""
    words = _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFC", name)))
    return tuple("cam" if (low := word.casefold()) == "camera" else low.lstrip("0") or "0" for word in words)


def _distinctions(cameras: Sequence[str]) -> dict[str, Words]:
    """Each name without the start and the end that all of them have."""
    words = [_words(camera) for camera in cameras]
    room = max(min(map(len, words)) - 1, 0)
    start = next((at for at in range(room) if len({each[at] for each in words}) > 1), room)
    end = next((at for at in range(room - start) if len({each[-1 - at] for each in words}) > 1), room - start)
    return {
        camera: each[start : len(each) - end] for camera, each in zip(cameras, words, strict=True) if each
    }


def _spans(words: Words, lengths: Collection[int]) -> Iterator[tuple[Words, Words, Words]]:
    for length in lengths:
        for start in range(len(words) - length + 1):
            yield words[:start], words[start : start + length], words[start + length :]


def _without(words: Words, key: Words) -> Words:
    """A name that is no mere number may come twice, as in back/minimal_back."""
    return words if key[0].isdigit() else tuple(word for word in words if word not in key)


def _follows_camera(before: Words) -> bool:
    return bool(before) and before[-1] in _CAMERA_WORDS


def _extends(around: tuple[Words, Words], other: tuple[Words, Words]) -> bool:
    """Whether it is the other pattern with more words at its end. More numbers may be another take."""
    rest = around[1][len(other[1]) :]
    return around == (other[0], other[1] + rest) and bool(rest) and not any(map(str.isdigit, rest))


def _free(shelf: Shelf, matches: Matches) -> Shelf:
    taken = {source for found in matches.values() for source in found}
    return [source for source in shelf if source not in taken]
