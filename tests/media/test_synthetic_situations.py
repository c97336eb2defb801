"""The hard situations that a scene can show, each against the same scene without it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from mvos_stream.core.errors import InputError
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.synthetic.exhibit import MAT_TOP
from mvos_stream.media.synthetic.view import Effects

PLAIN = Scene(size=(192, 108), noise=0.0)


def picture(scene, index, name="cam01"):
    return scene.instant(index).images[name]


def changed(one, other, by=0):
    return cv2.absdiff(one, other).max(axis=2) > by


def near(mask):
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3))) > 0


def same_truth(one, other, index):
    return np.array_equal(list(one.truth(index).values()), list(other.truth(index).values()))


@pytest.mark.parametrize("seed", range(3))
def test_props_are_subject_stay_above_the_floor_and_cast_shadows(seed):
    bare = replace(PLAIN, seed=seed)
    laden = replace(bare, props=True)
    added = shaded = 0
    for name, mask in laden.truth(20).items():
        assert (mask >= bare.truth(20)[name]).all()
        added += (mask > bare.truth(20)[name]).sum()
        shaded += (changed(picture(laden, 20, name), picture(bare, 20, name), 5) & ~near(mask)).sum()
    assert added > 30 and shaded > 5
    for index in range(0, 300, 7):
        body = laden.bodies(index)[0]
        assert (np.minimum(body["start"], body["end"])[:, 2] - body["radius"]).min() > -1e-9


@pytest.mark.parametrize("cameras", [2, 3, 4])
def test_screens_are_background_behind_the_figure_and_move_and_cut(cameras):
    scene = replace(PLAIN, cameras=cameras, screen=True)
    empty = replace(scene, figures=0)
    assert same_truth(scene, replace(scene, screen=False), 20)
    for name in ("cam01", "cam02"):
        before, last, cut = (picture(empty, index, name) for index in (13, 14, 15))
        screens = changed(last, cut)
        assert screens.mean() > 0.05 and (screens & (scene.truth(15)[name] > 0)).sum() > 30
        assert 0 < 4 * cv2.absdiff(before, last).mean() < cv2.absdiff(last, cut).mean()
        np.testing.assert_array_equal(scene.plates[name], picture(empty, 0, name))


def test_the_light_falls_unevenly_and_warmly_to_its_share_and_stays():
    scene = replace(PLAIN, figures=0, dimming=(5, 15, 0.4))
    lit, halfway, dim, later = (picture(scene, index) for index in (5, 10, 15, 50))
    assert (lit == scene.plates["cam01"]).all() and (dim == later).all()
    assert lit.mean() > halfway.mean() > dim.mean()
    linear = [((image / 255 + 0.055) / 1.055) ** 2.4 for image in (lit, dim)]
    blue, green, red = np.moveaxis(linear[1] / linear[0], 2, 0)
    assert green.mean() == pytest.approx(0.4, abs=0.03) and red.mean() > 1.1 * blue.mean()
    sides = green[:, :40].mean(), green[:, -40:].mean()
    assert max(sides) > 1.15 * min(sides)


def test_figures_dim_but_screens_and_noise_do_not():
    lit = replace(PLAIN, screen=True)
    dim = replace(lit, dimming=(0, 0, 0.3))
    figure = lit.truth(0)["cam01"] > 0
    assert 0.45 < picture(dim, 0)[figure].mean() / picture(lit, 0)[figure].mean() < 0.65
    assert 0.05 < (~changed(picture(dim, 0), picture(lit, 0))).mean() < 0.4
    noise = picture(replace(dim, noise=3.0), 0).astype(float) - picture(dim, 0)
    assert noise.std() == pytest.approx(3, rel=0.05)


def test_a_glossy_floor_shows_the_figure_upside_down_as_background():
    scene = replace(PLAIN, gloss=0.25, size=(192, 192))
    matt, camera = replace(scene, gloss=0.0), scene.rig["cam03"]
    assert same_truth(scene, matt, 5)
    reflection = cv2.absdiff(picture(scene, 5, "cam03"), picture(matt, 5, "cam03")).max(axis=2)
    joints = scene.bodies(5)[0]["end"]
    x, y = (
        np.rint(camera.project(joints[(joints[:, 2] > 0.3) & (joints[:, 2] < 0.6)] * [1, 1, -1]))
        .astype(int)
        .T
    )
    assert len(x) == 2 and reflection[y, x].min() > 10 and reflection.max() <= 0.25 * 255
    assert not reflection[:96].any()


def test_a_close_up_sees_a_part_of_the_stage_and_has_no_say_in_the_truth():
    wide = replace(PLAIN, cameras=6, roam=1.8, size=(96, 54))
    scene, shares = replace(wide, close_up=True), []
    for index in range(0, 520, 20):
        masks, usual = scene.truth(index), wide.truth(index)
        shares.append((masks.pop("cam06") > 0).mean())
        assert all(mask.any() and (mask == usual[name]).all() for name, mask in masks.items())
    assert min(shares) == 0 and max(shares) > 0.15


def test_a_roaming_figure_keeps_its_radius_and_is_cut_off_by_a_frame():
    scene = replace(PLAIN, roam=2.0)
    for index in range(0, 600, 50):
        hips = scene.bodies(index)[0][0]
        assert np.hypot(*(hips["start"] + hips["end"])[:2] / 2) == pytest.approx(2) and hips["label"] == 255
    assert scene.truth(70)["cam01"][-1].any() and not scene.truth(70)["cam03"][-1].any()


def test_a_pillar_is_in_the_plate_and_at_times_hides_much_of_the_figure():
    scene = replace(PLAIN, pillar=True)
    pillar, seen = changed(scene.plates["cam01"], PLAIN.plates["cam01"]), []
    assert pillar.any(axis=1).all()
    for index in range(0, 100, 10):
        mask, whole = (each.truth(index)["cam01"] > 0 for each in (scene, PLAIN))
        assert (mask <= whole).all() and (mask == whole)[~near(pillar)].all()
        seen.append(mask.sum() / whole.sum())
    assert min(seen) < 0.4 and max(seen) == 1


@pytest.mark.parametrize("seed", range(3))
def test_an_exhibit_is_still_whole_in_every_view_and_shades_its_mat(seed):
    scene = replace(PLAIN, seed=seed, exhibit=True, cameras=8)
    assert scene.rig.up is None and scene.rig.floor is None
    (parts,) = scene.bodies(0)
    assert (parts["start"][:, 2] - parts["radius"]).min() == pytest.approx(MAT_TOP)
    (instant, masks), later, shaded = scene.render(0), scene.instant(9), 0
    for name, mask in masks.items():
        image, plate, clear = instant.images[name], scene.plates[name], ~near(mask)
        assert mask.mean() > 0.03 * 255 and mask[1:-1, 1:-1].sum() == mask.sum()
        assert scene.rig[name].pose.R[2, 2] < -0.3 and (image == later.images[name]).all()
        assert (image[clear] <= plate[clear]).all()
        shaded += changed(image, plate, 10)[clear].sum()
    assert shaded > 400


@pytest.mark.parametrize("seed", range(5))
def test_camouflage_hides_the_top_from_the_first_camera_only(seed):
    scene = replace(PLAIN, seed=seed, cameras=4 + seed, camouflage=True)
    contrasts = {name: [] for name in scene.rig.names}
    for index in range(0, 200, 25):
        torso = scene.bodies(index)[0][[5, 12]]
        chest, images = (0.3 * torso["start"] + 0.7 * torso["end"]), scene.instant(index).images
        for name, image in images.items():
            x, y = np.rint(scene.rig[name].project(chest)).astype(int).T
            contrasts[name] += list(cv2.absdiff(image, scene.plates[name])[y, x].max(axis=1))
    first, *others = map(np.median, contrasts.values())
    assert first < 8 and min(others) > 25


def test_coverage_is_the_share_by_which_the_frame_is_blended():
    # Two renderings that differ only in their background give the share away.
    scene = replace(PLAIN, props=True, screen=True, bystander=True)
    body, view = scene.bodies(20)[0], scene._views["cam01"]
    films = [Effects(film=np.full((8, 8, 3), grey, np.uint8)) for grey in (0, 200)]
    gap, full_gap = (
        np.subtract(*(view.render(20, each, [], film)[0][..., 1] for film in films[::-1]), dtype=float)
        for each in (body, body[:0])
    )
    coverage, screen = scene.coverage(20)["cam01"], full_gap > 150
    assert coverage.dtype == np.uint8 and ((coverage > 0) & (coverage < 255) & screen).sum() > 20
    np.testing.assert_allclose(coverage[screen] / 255, 1 - gap[screen] / full_gap[screen], atol=0.01)
    for coverage, mask in zip(scene.coverage(20).values(), scene.truth(20).values(), strict=True):
        assert (
            coverage.mean() == pytest.approx(mask.mean(), rel=0.05) and not coverage[~near(near(mask))].any()
        )


@pytest.mark.parametrize(
    "wrong",
    [
        {"dimming": (9, 3, 0.5)},
        {"dimming": (0, 3, 0.0)},
        {"gloss": 2.0},
        {"roam": 4.0},
        {"camouflage": True, "figures": 0},
        {"pillar": True, "exhibit": True},
    ],
)
def test_a_situation_that_cannot_be_is_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Scene(**wrong)
