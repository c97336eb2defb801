"""Reviewing a take, in Chromium."""

import re

import numpy as np
from console_kit import pixels_of, press, running_console, shown, shown_iou
from engine_kit import segment
from playwright.sync_api import expect
from streaming_kit import wait_until

from bench.browser import drag, spine, view_of
from mvos_stream import Take
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.synthetic import Scene

SCENE = Scene(cameras=3, size=(256, 160), frames=16)
FIRST, SECOND, THIRD = SCENE.rig.names


def test_a_take_is_stepped_played_corrected_exported_and_opened_again(tmp_path, visit):
    take, truth = SCENE.write(tmp_path / "take"), SCENE.truth(5)
    for index in (10, 11):
        write_image(take / "images" / SECOND / f"{index:06d}.png", np.zeros((160, 256, 3), np.uint8))

    def is_at(index, *keys):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#frame")).to_have_text(f"frame {index}")
        expect(view_of(page, THIRD)).to_have_attribute("data-frame", str(index))

    with running_console(take, cwd=tmp_path) as console:
        page = visit(console.url)
        expect(page.locator("#notice")).to_have_text("All frames are segmented.")
        expect(page.locator("#suspects")).to_contain_text(f"frames 10-11, {SECOND}: the picture is blank")
        marks = pixels_of(page.locator("#marks"))
        marked = np.flatnonzero((marks[..., 2] > 240).any(axis=0)) / marks.shape[1] * (len(SCENE) - 1)
        assert 9.3 < marked.min() < 10 and 11 < marked.max() < 11.7
        is_at(10, "n")
        expect(view_of(page, SECOND)).to_contain_text("blank")
        is_at(0, "Home"), is_at(10, "Shift+ArrowRight"), is_at(15, " "), is_at(5, "Shift+ArrowLeft")
        is_at(6, "ArrowRight"), is_at(5, "ArrowLeft")

        press(page, "Matte"), press(page, "Background")
        wait_until(lambda: shown_iou(page, THIRD, truth[THIRD]) > 0.8)
        for is_undone in (True, False):
            drag(page, view_of(page, FIRST), spine(truth[FIRST]))
            wait_until(lambda: shown_iou(page, THIRD, truth[THIRD]) < 0.6)
            if is_undone:
                page.keyboard.press("Control+z")
                wait_until(lambda: shown_iou(page, THIRD, truth[THIRD]) > 0.8)
        press(page, "Ignore")
        drag(page, view_of(page, THIRD), [(0.05, 0.5), (0.1, 0.9)])
        press(page, "Box")
        page.get_by_label("highest z").fill("1.9")
        page.keyboard.press("Enter")
        expect(page.locator("#saved")).to_have_text(
            re.compile(r"--strokes .*--ignore .*--volume .*,1\.9$", re.S)
        )
        words = page.locator("#saved").text_content().split()[3:]
        press(page, "Export")
        expect(page.locator("#notice")).to_contain_text("The last export is in")

    given = dict(zip(words[::2], words[1::2], strict=True))
    options = {
        "strokes": tmp_path / given["--strokes"],
        "ignore": tmp_path / given["--ignore"],
        "volume": given["--volume"],
    }
    (export,) = tmp_path.glob("mvos-console/take-*/exports/*-png")
    stroke = (options["strokes"] / FIRST / "000005.png").read_bytes()
    results = segment(SCENE, Take(take).backgrounds, Take(take), **options)
    for result in results:
        for name, mask in result.masks.items():
            assert np.array_equal(read_image(export / name / f"{result.index:06d}.png", 0), mask)

    with running_console(take, cwd=tmp_path) as console:
        page = visit(console.url)
        expect(page.locator("#notice")).to_have_text("All frames are segmented.")
        assert page.locator("#saved").text_content().split()[3:] == words
        press(page, "Matte")
        is_at(5, *["ArrowRight"] * 5)
        wait_until(
            lambda: (
                shown(page, FIRST, SCENE.size)[..., 2].astype(int) - shown(page, FIRST, SCENE.size)[..., 0]
                > 100
            ).any()
        )
        page.get_by_text("Saved corrections").click()
        press(page, "Remove this frame's strokes")
        wait_until(lambda: shown_iou(page, THIRD, truth[THIRD]) > 0.8)
        assert not list(options["strokes"].rglob("*.png"))
        (original,) = export.parents[1].glob(f"originals/{FIRST}/000005-*.png")
        assert original.read_bytes() == stroke

        press(page, "Background")
        is_at(0, "Home")
        page.keyboard.press(" ")
        drag(page, view_of(page, FIRST), [(0.1, 0.5)], let_go=False)
        page.wait_for_timeout(200)
        page.mouse.move(99, 300), page.mouse.up()
        held = view_of(page, FIRST).get_attribute("data-frame")
        expect(page.locator("#toast")).to_have_text(re.compile(f"^Running again .* at frame {held}\\.$"))
