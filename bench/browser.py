"""Chromium on the console's page, for the benchmark and the tests."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import Browser, Locator, Page, sync_playwright

_QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def chromium_path() -> str | None:
    names = (os.environ.get("MVOS_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET) as browser,
    ):
        yield browser


def view_of(page: Page, camera: str) -> Locator:
    return page.locator(".view").filter(has=page.get_by_role("button", name=camera, exact=True))


def drag(page: Page, on: Locator, places: Sequence[Sequence[float]], let_go: bool = True) -> None:
    """`places` are shares of its width and height."""
    box = on.bounding_box()
    assert box
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in places]
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place)
    if let_go:
        page.mouse.up()


def spine(mask: np.ndarray, points: int = 8) -> list[tuple[float, float]]:
    """Places down the middle of a figure, for `drag`."""
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    rows = np.flatnonzero(depth.max(axis=1) > depth.max() / 2)
    rows = rows[np.linspace(0, len(rows) - 1, points).astype(int)]
    return [((depth[y].argmax() + 0.5) / mask.shape[1], (y + 0.5) / mask.shape[0]) for y in rows.tolist()]
