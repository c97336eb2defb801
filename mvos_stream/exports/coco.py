"""COCO's annotations.json, with each mask as compressed RLE."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.instant import Result
from mvos_stream.exports.json_list import JsonList, opening
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.writer import Entry, Writer

FILE = "annotations.json"
_HEAD: dict[str, object] = {
    "info": {"description": "Masks by mvos-stream"},
    "licenses": [],
    "categories": [{"id": 1, "name": "subject", "supercategory": "subject"}],
}

type _Fields = dict[str, Any]


class Coco(Writer[tuple[_Fields, _Fields | None]]):
    needs_frames = False

    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        self._lists: tuple[JsonList, JsonList] | None = None

    @property
    def claims(self) -> tuple[str, ...]:
        return (FILE,)

    def write_view(self, view: View) -> tuple[_Fields, _Fields | None]:
        name = (view.origin and view.origin.image_name) or f"{view.name}/{view.index:06d}.jpg"
        (width, height), mask = view.camera.size, view.picture.hard_mask
        image = {"file_name": name, "width": width, "height": height}
        if not (area := cv2.countNonZero(mask)):
            return image, None
        rle = {"size": [height, width], "counts": packed(runs_of(mask))}
        return image, {"iscrowd": 0, "area": area, "bbox": cv2.boundingRect(mask), "segmentation": rle}

    def end(self, result: Result, notes: Mapping[str, tuple[_Fields, _Fields | None]]) -> Mapping[str, Entry]:
        if not self._lists:  # the masks go in the file itself, so that they outlast a kill
            self._lists = JsonList(self.spool()), JsonList(self.growing(FILE))
            self._lists[1].file.write(opening(_HEAD, "annotations"))
        images, annotations = self._lists
        for name, (image, annotation) in notes.items():
            place = {"camera": name, "frame": result.index}
            images.add({"id": images.count + 1} | place | image)
            if annotation:
                ids = {"id": annotations.count + 1, "image_id": images.count, "category_id": 1}
                annotations.add(ids | place | {"score": result.confidence.get(name, 1.0)} | annotation)
        return dict.fromkeys(notes, Entry(result.index, FILE))

    def finish(self) -> None:
        if self._lists:
            images, annotations = self._lists
            annotations.file.write(b'\n], "images": [')
            images.copy_to(annotations.file)
            annotations.file.write(b"\n]}\n")


def runs_of(mask: Mask) -> Array:
    """The lengths of a hard mask's runs, down the columns, from a run of background that may be empty."""
    left, _, width, _ = cv2.boundingRect(mask)
    columns = cv2.transpose(mask[:, left : left + max(width, 1)]).ravel() > 0
    changes = np.flatnonzero(np.diff(columns, prepend=False, append=False)) + left * len(mask)
    return np.diff(changes[changes < mask.size], prepend=0, append=mask.size)


def packed(runs: Array) -> str:
    """From the fourth on, a run is told against the one two before. A character holds five bits of it."""
    numbers = np.concatenate([runs[:3], runs[3:] - runs[1:-2]]).astype(np.int64)
    rests = numbers[:, None] >> 5 * np.arange(7)  # 35 bits hold the largest picture's size, with a sign
    goes_on = (rests < -16) | (rests > 15)
    is_used = np.column_stack([np.ones(len(rests), bool), goes_on[:, :-1]])
    return bytes((48 + (rests & 31) + 32 * goes_on)[is_used].astype(np.uint8)).decode()
