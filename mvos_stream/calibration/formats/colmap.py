"""A COLMAP model: cameras and images, as text or binary. One view is one image."""

import logging
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from mvos_stream.calibration.formats import colmap_models as records
from mvos_stream.calibration.formats.colmap_models import MODELS, lens_of, model_named
from mvos_stream.calibration.formats.geometry import Lens, rotation_of_quaternion
from mvos_stream.calibration.formats.parsing import check_count, lines_of, whole_number
from mvos_stream.calibration.formats.recognition import colmap_files, head_of
from mvos_stream.calibration.views import Calibration, View
from mvos_stream.core.camera import Pose, finite_array
from mvos_stream.core.errors import InputError, naming

log = logging.getLogger(__name__)
MAX_NAME_BYTES = 4096


def read(path: Path) -> Calibration:
    folder = path if path.is_dir() else path.parent
    if not (files := colmap_files(folder, None if path.is_dir() else path.suffix.lower())):
        raise InputError(f"{path}: a COLMAP model needs both cameras and images, as .bin or as .txt")
    cameras, images = files
    binary = cameras.suffix.lower() == ".bin"
    with naming(str(cameras)):
        lenses = dict((_binary_lenses if binary else _text_lenses)(cameras))
    with naming(str(images)):
        views = sorted((_binary_views if binary else _text_views)(images, lenses), key=lambda v: v.name)
        if not binary:
            _check_stated_count(images, len(views))
    return Calibration(folder, "COLMAP", tuple(views), of_photographs=True)


def image_count(folder: Path) -> int:
    """Of a model, without reading its poses; 0 if it is damaged."""
    if not (files := colmap_files(folder)):
        return 0
    try:
        if files[1].suffix.lower() == ".txt":
            return sum(1 for _ in _image_lines(files[1]))
        with files[1].open("rb") as file:
            return _count(file)
    except InputError, OSError:
        return 0


def _view(name: str, pose: object, camera: int, lenses: dict[int, Lens]) -> View:
    if camera not in lenses:
        raise InputError(f"image {name} has camera {camera}, which the cameras file lacks")
    numbers, lens = finite_array(pose, "the pose", (7,)), lenses[camera]
    placed = Pose(rotation_of_quaternion(numbers[:4]), numbers[4:])
    return View(name, lens.size, lens.K, placed, lens.dist, lens.model)


def _text_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    for count, (number, line) in enumerate(lines_of(path), 1):
        check_count(count)
        with naming(f"line {number}"):
            if len(fields := line.split(maxsplit=32)) < 5:
                raise InputError("expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS")
            camera = whole_number(fields[0], "the camera's id")
            yield camera, lens_of(model_named(fields[1]), fields[2:4], fields[4:])


def _image_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each is followed by a line of features, which may be empty, and which editors then drop or double."""
    follows_image = False
    for number, line in lines_of(path):
        fields = line.split(maxsplit=9)
        has_one_name = len(fields) == 10 and " " not in fields[9]
        is_features = follows_image and not has_one_name and _are_features(fields)
        if follows_image := not is_features:
            yield number, fields


def _are_features(fields: list[str]) -> bool:
    """Triples of x, y and a point's id."""
    is_whole = len(fields) == 10 or len(fields) % 3 == 0
    return is_whole and re.fullmatch(r"[-+.0-9eE\s]*", fields[-1][-200:]) is not None


def _text_views(path: Path, lenses: dict[int, Lens]) -> Iterator[View]:
    for count, (number, fields) in enumerate(_image_lines(path), 1):
        check_count(count)
        with naming(f"line {number}"):
            if len(fields) < 10 or len(fields[9]) > MAX_NAME_BYTES:
                raise InputError("expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME: is it cut short?")
            yield _view(fields[9], fields[1:8], whole_number(fields[8], "the camera's id"), lenses)


def _check_stated_count(path: Path, found: int) -> None:
    """People delete images and leave the comment, but only a cut also ends inside a line."""
    stated = re.search(r"# number of images: ([0-9]{1,9})", head_of(path))
    if stated and int(stated[1]) > found:
        with path.open("rb") as file:
            file.seek(-1, 2)
            if file.read() != b"\n":
                raise InputError(f"it is cut short, in image {found} of {stated[1]}")
        log.warning("%s: its header counts %s images, and it holds %d", path, stated[1], found)


def _unpack(file: BinaryIO, record: struct.Struct) -> tuple[Any, ...]:
    if len(data := file.read(record.size)) < record.size:
        raise InputError("it is cut short")
    return record.unpack(data)


def _count(file: BinaryIO) -> int:
    check_count(count := int(_unpack(file, records.COUNT)[0]))
    return count


def _check_end(file: BinaryIO) -> None:
    if file.read(1):
        raise InputError("it is damaged: it holds more than its count says")


def _binary_lenses(path: Path) -> Iterator[tuple[int, Lens]]:
    names = dict(enumerate(MODELS))
    with path.open("rb") as file:
        for _ in range(_count(file)):
            camera, model_id, *size = _unpack(file, records.CAMERA)
            with naming(f"camera {camera}"):
                model = model_named(names.get(model_id, f"number {model_id}"))
                yield camera, lens_of(model, size, _unpack(file, struct.Struct(f"<{model.length}d")))
        _check_end(file)


def _binary_views(path: Path, lenses: dict[int, Lens]) -> Iterator[View]:
    length = path.stat().st_size
    with path.open("rb") as file:
        for _ in range(_count(file)):
            image, *pose, camera = _unpack(file, records.IMAGE)
            start = file.tell()
            name, end, _rest = file.read(MAX_NAME_BYTES).partition(b"\0")
            file.seek(start + len(name) + 1)
            following = _unpack(file, records.COUNT)[0] * records.FEATURE_BYTES + file.tell()
            if not end or following > length:
                raise InputError("it is cut short, or damaged")
            file.seek(following)
            with naming(f"image {image}"):
                yield _view(name.decode(errors="replace"), pose, camera, lenses)
        _check_end(file)
