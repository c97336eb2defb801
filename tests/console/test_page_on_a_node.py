"""The operator's work, in Chromium, on a real node."""

import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from console_kit import TABLET, Cameras, pixels_of, press, running_console, shown, shown_iou
from engine_kit import iou, same_masks, segment
from playwright.sync_api import expect
from streaming_kit import running_node, started, wait_until

from bench.browser import drag, spine, view_of
from mvos_stream import MaskSubscriber, NodeControl, Take
from mvos_stream.media.images import read_image
from mvos_stream.media.synthetic import Scene

SCENE = Scene(cameras=3, size=(256, 160), frames=40)
FIRST, SECOND, THIRD = NAMES = SCENE.rig.names
FIGURE, TRUTH = SCENE.render(0)
EMPTY = replace(SCENE, figures=0).instant(0)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    take = replace(SCENE, frames=1).write(folder / "take")
    with (
        running_node(take, "--state", folder / "state", "--soft") as node,
        running_console("--from", node.masks, cwd=folder) as console,
    ):
        node.url, node.folder = console.url, folder
        yield node


@pytest.fixture
def orders(studio):
    with NodeControl(studio.masks, timeout=30) as node:
        yield node
        node.forget_plates(), node.set_ignore(None), node.set_volume(None)


@pytest.fixture
def cameras(studio, orders):
    with Cameras(studio.frames, FIGURE.images) as filming:
        yield filming


@pytest.fixture
def page(studio, cameras, visit):
    """It shows the figure's mattes."""
    page = visit(studio.url)
    press(page, "Matte")
    wait_for_masks(page, lambda score: score > 0.8)
    return page


def wait_for_masks(page, holds, names=NAMES, truth=TRUTH):
    wait_until(lambda: all(holds(shown_iou(page, name, truth[name])) for name in names))


def test_the_picture_updates_in_each_mode_and_a_click_enlarges_it(page, cameras):
    later, truth = SCENE.render(30)
    cameras.images = later.images
    wait_for_masks(page, lambda score: score > 0.75, truth=truth)
    inside, frame = truth[FIRST] > 0, later.images[FIRST].astype(int)

    def error(where):
        return np.abs(shown(page, FIRST, SCENE.size) - frame)[where].mean()

    press(page, "Cut-out")
    wait_until(lambda: error(inside) < 25 and np.ptp(shown(page, FIRST, SCENE.size)[:20], axis=2).max() < 8)
    page.keyboard.press("1")

    def outline():
        blue, green, red = shown(page, FIRST, SCENE.size).astype(int).transpose(2, 0, 1)
        return (green > 170) & (green - np.maximum(blue, red) > 40)

    wait_until(lambda: outline().sum() > 100)
    assert np.abs(np.argwhere(outline()).mean(0) - np.argwhere(inside).mean(0)).max() < 10
    small = view_of(page, FIRST).bounding_box()["width"]
    view_of(page, FIRST).click()
    assert view_of(page, FIRST).bounding_box()["width"] > 1.5 * small
    expect(view_of(page, THIRD)).to_be_in_viewport(ratio=1)
    expect(page.locator("#health tbody tr").first).to_have_text(re.compile(rf"{FIRST}\d+\.\d-?\d+[01]\.\d\d"))
    expect(page.locator("#latency-now")).to_have_text(re.compile(r"\d+ ms"))
    assert (
        pixels_of(page.locator("#plan"))[..., 1].astype(int) - pixels_of(page.locator("#plan"))[..., 2] > 80
    ).sum() > 30


def test_a_stroke_changes_the_other_views_is_kept_with_the_recording_and_undone(page, studio):
    out = studio.folder / "mvos-console"
    press(page, "Record")
    expect(page.locator("#record")).to_have_text(re.compile("Stop 0:"))
    press(page, "Background")
    drag(page, view_of(page, FIRST), spine(TRUTH[FIRST]))
    wait_for_masks(page, lambda score: score < 0.6, [SECOND, THIRD])
    page.locator("#record").click()
    expect(page.locator("#toast")).to_contain_text("The recording is in")

    (recording,) = out.glob("*.mcap")
    strokes, take = out / f"{recording.stem}-strokes", Take(recording)
    again = segment(None, take.backgrounds, take, take.rig, strokes=strokes)[-1]
    assert all(iou(again.masks[name], TRUTH[name]) < 0.6 for name in NAMES)
    (saved,) = out.glob(f"strokes*/{FIRST}/*.png")
    assert saved.read_bytes() == (strokes / FIRST / saved.name).read_bytes()

    page.keyboard.press("Control+z")
    wait_for_masks(page, lambda score: score > 0.8)
    expect(page.locator("#toast")).to_have_text(f"Undid the background stroke in {FIRST}.")
    assert not list(out.glob("*strokes*/*/*.png"))


def test_segment_gives_the_very_masks_of_a_replay_from_its_saved_strokes(studio, orders, visit, tmp_path):
    take, page = Take(SCENE.write(tmp_path)), visit(studio.url)
    press(page, "Background")
    with (
        MaskSubscriber(studio.masks, buffer=1, timeout=30) as subscriber,
        started("replay", take.path, "--to", studio.frames, "--lossless"),
    ):
        results = [next(subscriber) for _ in range(3)]  # the replay now waits for us
        wait_until(lambda: orders.status()["pending"] and not orders.status()["busy_ms"])
        newest = orders.preview({}).index
        expect(view_of(page, FIRST)).to_have_attribute("data-frame", str(newest))
        drag(page, view_of(page, FIRST), spine(SCENE.truth(newest)[FIRST]))
        for result in subscriber:
            results.append(result)
            page.wait_for_timeout(0 if page.locator("#toast").is_visible() else 300)
    strokes = page.locator("#toast").text_content().removesuffix(".").partition("saved it in ")[2]
    assert same_masks(results, segment(SCENE, take.backgrounds, take, strokes=strokes, soft=True))
    assert iou(results[-1].masks[THIRD] > 127, SCENE.truth(results[-1].index)[THIRD] > 0) < 0.7
    press(page, "Undo")
    expect(page.locator("#toast")).to_contain_text("Undid")


def test_a_finger_brings_back_what_the_plates_hide_and_a_new_plate_mends_them(studio, cameras, orders, visit):
    orders.take_plate()
    page = visit(studio.url, **TABLET)
    page.get_by_role("button", name="Matte").tap()
    page.get_by_role("button", name="Subject").tap()
    wait_until(
        lambda: (
            shown(page, SECOND, SCENE.size).max() < 10 and view_of(page, FIRST).get_attribute("data-frame")
        )
    )
    box, touch = view_of(page, FIRST).bounding_box(), page.context.new_cdp_session(page)
    points = [
        {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in spine(TRUTH[FIRST])
    ]
    for kind, at in [
        ("touchStart", points[:1]),  # a pinch first, which draws nothing
        ("touchStart", [points[0] | {"id": 0}, points[-1] | {"id": 1}]),
        ("touchEnd", []),
        ("touchStart", points[:1]),
        *(("touchMove", [one]) for one in points[1:]),
        ("touchEnd", []),
    ]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": at})
    wait_for_masks(page, lambda score: score > 0.5)
    expect(page.locator("#toast")).to_contain_text("Applied the subject stroke")
    assert len(list(Path(page.locator("#toast").text_content().split()[-1][:-1]).rglob("*.png"))) == 1

    cameras.images = {name: image[::-1].copy() for name, image in EMPTY.images.items()}
    expect(page.locator("#notices")).to_contain_text("the plate no longer fits the set: take a new picture")
    cameras.images, frame = EMPTY.images, orders.status()["cameras"][FIRST]["index"]
    wait_until(lambda: orders.status()["cameras"][FIRST]["index"] > frame + 2)
    press(page, "Take plate")
    press(page, "Take the plate")
    expect(page.locator("#toast")).to_have_text("Took a plate of all 3 cameras. The node keeps it.")
    expect(page.locator("#notice")).to_have_text("All 3 cameras are live. Plates: all.")
    cameras.images = FIGURE.images
    wait_for_masks(page, lambda score: score > 0.8)


def test_the_box_is_dragged_in_the_plan_and_drawn_in_every_view(page, studio, orders):
    def edges():
        return [view_of(page, name).locator(".edges").get_attribute("d") for name in NAMES]

    bounds = orders.status()["bounds"]
    press(page, "Box")
    wait_until(lambda: all(edges()))
    before = edges()
    drag(page, page.locator("#plan"), [(0.5, 0.5), (0.55, 0.5), (0.6, 0.5)], let_go=False)
    wait_until(lambda: all(new != old for new, old in zip(edges(), before, strict=True)))
    assert orders.status()["volume"] is None
    page.mouse.up()
    wait_until(lambda: orders.status()["volume"])
    moved = np.subtract(orders.status()["volume"], bounds).reshape(2, 3)
    assert moved[:, 0].min() > 0.3 and np.ptp(moved[:, 0]) < 0.03 and np.abs(moved[:, 1:]).max() < 0.03

    expect(page.locator("#saved")).to_contain_text("--volume")
    box = orders.status()["volume"]

    drawn = pixels_of(page.locator("#plan")).astype(int)
    left = np.flatnonzero((drawn[..., 2] - drawn[..., 0] > 150)[len(drawn) // 2])[0] / drawn.shape[1]
    for is_kept in (False, True):
        drag(page, page.locator("#plan"), [(left, 0.5), (left - 0.1, 0.5)], let_go=False)
        page.keyboard.press("1" if is_kept else "Escape")
        page.mouse.up()
    wait_until(lambda: orders.status()["volume"] != box)
    wider = orders.status()["volume"]
    assert wider[0] < box[0] - 0.3 and wider[1:] == box[1:]

    expect(page.locator("#saved")).to_contain_text(f"--volume {wider[0]}")
    page.get_by_label("highest z").fill("1.23456")
    page.keyboard.press("Enter")
    wait_until(lambda: orders.status()["volume"] == [*wider[:5], 1.23456])
    page.get_by_label("highest z").fill(str(wider[2]))
    page.keyboard.press("Enter")
    expect(page.locator("#toast.failed")).to_contain_text("volume is flat")
    expect(page.get_by_label("highest z")).to_have_value("1.235")
    for earlier in (wider, box, None):
        press(page, "Undo")
        wait_until(lambda wanted=earlier: orders.status()["volume"] == wanted)
    wait_until(lambda: json.loads((studio.folder / "state" / "volume.json").read_text())["volume"] is None)


def test_an_ignore_region_is_painted_erased_and_undone(page, studio, orders):
    def share_ignored():
        return orders.ignored(FIRST)[TRUTH[FIRST] > 0].mean() / 255

    press(page, "Ignore")
    drag(page, view_of(page, FIRST), spine(TRUTH[FIRST]))
    wait_for_masks(page, lambda score: score < 0.5, [FIRST])
    wait_for_masks(page, lambda score: score > 0.8, [SECOND, THIRD])
    painted = share_ignored()
    wait_until((studio.folder / "state" / "ignore" / f"{FIRST}.png").exists)
    assert np.array_equal(
        read_image(studio.folder / "state" / "ignore" / f"{FIRST}.png", 0), orders.ignored(FIRST)
    )
    expect(page.locator("#saved")).to_contain_text(f"--ignore {studio.folder / 'mvos-console' / 'ignore'}")
    saved = read_image(studio.folder / "mvos-console" / "ignore" / f"{FIRST}.png", 0)
    assert np.array_equal(saved, orders.ignored(FIRST))
    press(page, "Erase")
    drag(page, view_of(page, FIRST), spine(TRUTH[FIRST]))
    wait_for_masks(page, lambda score: score > 0.8)
    expect(page.locator("#undo")).to_have_attribute("title", re.compile("erasing"))
    press(page, "Undo")
    wait_until(lambda: share_ignored() == painted > 0.5)


def test_a_mixer_gets_the_matte_and_a_transparent_cut_out_until_the_masks_stop(studio, orders, visit):
    matte, cutout = (visit(f"{studio.url}{kind}/{SECOND}").locator("canvas") for kind in ("matte", "cutout"))
    with Cameras(studio.frames, FIGURE.images):
        for canvas in (matte, cutout):
            wait_until(
                lambda one=canvas: iou(pixels_of(one, SCENE.size)[..., 3] > 127, TRUTH[SECOND] > 0) > 0.8
            )
        picture = pixels_of(cutout)
        alpha = picture[..., 3]
        assert alpha.shape == SCENE.size[::-1] and ((alpha > 0) & (alpha < 255)).any()
        assert np.abs(picture[..., :3].astype(int) - FIGURE.images[SECOND])[alpha == 255].mean() < 12
        for canvas, corner in ((cutout, 0), (matte, 255)):
            screen = cv2.imdecode(np.frombuffer(canvas.page.screenshot(omit_background=True), np.uint8), -1)
            assert cv2.cvtColor(screen, cv2.COLOR_BGR2BGRA)[0, 0].tolist() == [0, 0, 0, corner]
    wait_until(lambda: not pixels_of(cutout).any() and not pixels_of(matte).any())
    assert cutout.page.title() == f"{SECOND} cutout: no masks are coming"
