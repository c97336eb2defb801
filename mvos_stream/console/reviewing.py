"""The console on a recorded take: the operator's orders. Corrections are files that `mvos segment` reads."""

import logging
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from mvos_stream.console.brush import Line
from mvos_stream.console.history import Step, way_back
from mvos_stream.console.live_files import strokes_beside
from mvos_stream.console.station import Station, Watcher, segment_options
from mvos_stream.console.take_watcher import TakeWatcher
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.exports.formats import OTHER_SPELLINGS
from mvos_stream.jobs.review.review import Review
from mvos_stream.media.files import IMAGE_SUFFIXES, file_of_camera, files_in, written_whole
from mvos_stream.media.images import write_image
from mvos_stream.media.masks import mask_path
from mvos_stream.media.strokes import stroke_files
from mvos_stream.media.volume_file import VOLUME_FILE, faulting, read_volume, write_volume
from mvos_stream.studio.up.plan import Recordings
from mvos_stream.take import Take
from mvos_stream.wire.messages import Fields

log = logging.getLogger(__name__)


def own_folder(take: Take, parent: Path) -> Path:
    """Two days' take1 must not share their strokes, so the name holds a digest of the whole path."""
    path = take.path.resolve()
    return parent / f"{path.stem[:40]}-{sha256(bytes(path)).hexdigest()[:6]}"


class Reviewing(Station):
    def __init__(
        self, take: Take, out: Path, strokes: Path | None, ignore: Path | None, **options: Any
    ) -> None:
        """`options` are those of `Review`."""
        super().__init__(
            {
                "stroke": self._stroke,
                "clear-strokes": self._clear_strokes,
                "ignore": self._ignore,
                "box": self._box,
                "export": self._export,
                "cancel-export": self._cancel_export,
            }
        )
        self._take, self._out = take, out
        if strokes is None and take.path.is_file() and strokes_beside(take.path).is_dir():
            strokes = strokes_beside(take.path)
        for folder in (strokes, ignore):
            if folder and not folder.exists():
                log.warning("%s does not exist yet, so nothing is taken from it", folder)
        self._touched: set[Path] = set()
        self._strokes, self._ignore_folder = strokes or out / "strokes", ignore or out / "ignore"
        self._stroked: dict[int, dict[str, Path]] = {}
        self._list_strokes()
        if options["volume"] is None:
            with faulting(out / VOLUME_FILE):
                options["volume"] = read_volume(out / VOLUME_FILE)
        self._review = Review(take, strokes=self._strokes, ignore=self._ignore_folder, **options).__enter__()
        log.info("corrections and exports go to %s", out)
        if saved := self._saved():
            log.info("starting with %s", " ".join(saved))

    def watcher(self) -> Watcher:
        return TakeWatcher(self._take, self._review, lambda: self._stroked, self._saved)

    def close(self) -> None:
        self._review.__exit__()
        if saved := self._saved():
            log.info("for these masks, add to mvos segment: %s", " ".join(saved))

    def _saved(self) -> list[str]:
        ignore = self._ignore_folder if self._review.ignored else None
        return segment_options(self._strokes if self._stroked else None, ignore, self._review.volume)

    def _keep_original(self, path: Path) -> None:
        """Undo ends with the console, so a file that was there before is copied before it is changed."""
        if path not in self._touched and path.exists():
            content = path.read_bytes()
            name = f"{path.stem}-{sha256(content).hexdigest()[:8]}{path.suffix}"
            (folder := self._out / "originals" / path.absolute().parent.name).mkdir(
                parents=True, exist_ok=True
            )
            with written_whole(folder / name) as copy:
                copy.write_bytes(content)
            log.info("%s is kept as %s", path, folder / name)
        self._touched.add(path)

    def _list_strokes(self) -> None:
        take = self._take
        self._stroked = (
            stroke_files(self._strokes, take.rig, take.whole_rig) if self._strokes.exists() else {}
        )

    def _run_again_from(self, frame: int) -> None:
        self._list_strokes()
        self._review.strokes_changed(frame)

    def _stroke(self, request: Fields, _: Watcher) -> str:
        line = Line.read(request, self._take.rig, "subject", "background")
        frames = set(request.items("seen", int))
        if len(frames) != 1 or (frame := frames.pop()) not in self._review.indices:
            raise InputError("a stroke must be drawn on one frame of the take")
        self._list_strokes()  # a file that another program has put there since is drawn on, not beside
        name = line.camera.name
        path = self._stroked.get(frame, {}).get(name) or mask_path(self._strokes, name, frame)
        self._keep_original(path)
        self.history.add(
            f"{line} at frame {frame}", line.save_stroke(path), partial(self._run_again_from, frame)
        )
        self._run_again_from(frame)
        return f"Running again from {line} at frame {frame}."

    def _clear_strokes(self, request: Fields, _: Watcher) -> str:
        if not (paths := self._stroked.get(frame := request.integer("frame"))):
            raise InputError(f"frame {frame} has no strokes")
        for path in paths.values():
            self._keep_original(path)
        steps: list[Step] = [*map(way_back, paths.values()), partial(self._run_again_from, frame)]
        self.history.add(f"the removal of frame {frame}'s strokes", *steps)
        for path in paths.values():
            path.unlink(missing_ok=True)
        self._run_again_from(frame)
        return f"Removed the strokes of frame {frame}."

    def _ignore(self, request: Fields, _: Watcher) -> str:
        line, folder = Line.read(request, self._take.rig, "ignore", "erase"), self._ignore_folder
        name = line.camera.name
        folder.mkdir(parents=True, exist_ok=True)
        path = file_of_camera(name, files_in(folder, IMAGE_SUFFIXES)) or folder / f"{name}.png"
        self._keep_original(path)
        restore = way_back(path)
        if (mask := line.ignore_mask(self._review.ignored.get(name))).any():
            write_image(path, mask)
        else:
            path.unlink(missing_ok=True)
        self.history.add(str(line), restore, self._review.ignore_changed)
        self._review.ignore_changed()
        return f"Running again with {line}."

    def _box(self, request: Fields, _: Watcher) -> str:
        box, before = read_box(request.data["box"]) if "box" in request else None, self._review.volume
        self._out.mkdir(parents=True, exist_ok=True)
        self._review.set_volume(box)
        restore = way_back(self._out / VOLUME_FILE)
        self.history.add("the change of the box", partial(self._review.set_volume, before), restore)
        write_volume(self._out / VOLUME_FILE, box)
        return f"Running again {'with the' if box else 'without a'} box."

    def _export(self, request: Fields, _: Watcher) -> str:
        """The page chooses no path, nor a template that holds one."""
        if (name := request.text("format")) not in OTHER_SPELLINGS:
            raise InputError(f"the format must be one of {', '.join(OTHER_SPELLINGS)}")
        out = Recordings(self._out / "exports", f"-{name}").unused_path(datetime.now())
        self._review.start_export(out, [name])
        return f"Exporting to {out}."

    def _cancel_export(self, *_: object) -> str:
        self._review.cancel_export()
        return "The export is cancelled."
