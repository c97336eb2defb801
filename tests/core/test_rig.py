import copy
import json
import random
from contextlib import suppress

import numpy as np
import pytest

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.synthetic import Scene

RIG = Scene(cameras=3, frames=2, moving=True).rig
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e308,
    -1e308,
    10**400,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    [[]],
    {},
    [1, [2]],
]


def places(value):
    """Every (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_saving_and_loading_keeps_everything(tmp_path):
    data = RIG.to_dict()
    data["cameras"][1] |= {"name": "caméra 2", "model": "fisheye", "dist": [0.1, 0, 0, 0], "offset": 0.25}
    Rig.from_dict(data).save(tmp_path / "rig.json")
    assert Rig.load(tmp_path / "rig.json").to_dict() == data


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "rig.json").write_text(json.dumps(RIG.to_dict(), indent=2), encoding, newline="\r\n")
    assert Rig.load(tmp_path / "rig.json").to_dict() == RIG.to_dict()


def test_select_keeps_the_rigs_order_and_names_a_stranger():
    assert RIG.select(["cam03", "cam01"]).names == ("cam01", "cam03")
    with pytest.raises(InputError, match="no camera 'cam9'; it has cam01, cam02, cam03"):
        RIG.select(["cam01", "cam9"])


@pytest.mark.parametrize("key", ["distortion", "dists"])
def test_a_misspelt_key_is_not_passed_over(key):
    data = RIG.to_dict()
    data["cameras"][0][key] = data["cameras"][0].pop("dist")
    with pytest.raises(InputError, match=r"camera cam01: unknown key .* 'dist'"):
        Rig.from_dict(data)


def test_a_later_version_is_refused():
    assert Rig.from_dict(RIG.to_dict() | {"version": "1"}).names == RIG.names
    with pytest.raises(InputError, match="version 2"):
        Rig.from_dict(RIG.to_dict() | {"version": 2})


@pytest.mark.parametrize("units", [float("nan"), ["m"], "\ud800"])
def test_units_must_be_text(units):
    with pytest.raises(InputError, match="units"):
        Rig.from_dict(RIG.to_dict() | {"units": units})


def test_a_file_cut_anywhere_is_refused_by_name(tmp_path):
    content, path = json.dumps(RIG.to_dict()).encode(), tmp_path / "rig.json"
    for length in [0, *random.Random(0).sample(range(len(content)), 150)]:
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"rig\.json: not valid JSON"):
            Rig.load(path)


def test_altered_bytes_give_a_rig_or_an_input_error(tmp_path):
    rng, path, refused = random.Random(1), tmp_path / "rig.json", 0
    for _ in range(400):
        content = bytearray(json.dumps(RIG.to_dict()).encode())
        content[rng.randrange(len(content))] = rng.choice([rng.randrange(256), *b'e-9"[]{},'])
        path.write_bytes(content)
        try:
            Rig.load(path)
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
    assert 100 < refused < 400


@pytest.mark.filterwarnings("error")
def test_altered_values_give_a_usable_rig_or_an_input_error():
    rng, accepted = random.Random(2), 0
    for _ in range(1000):
        data = RIG.to_dict()
        container, key = rng.choice(list(places(data)))
        if rng.random() < 0.1:
            del container[key]
        else:
            container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
        with suppress(InputError):
            rig = Rig.from_dict(data)
            json.dumps(rig.to_dict(), allow_nan=False, ensure_ascii=False).encode()
            for camera in rig.cameras:
                assert not np.isinf(camera.project(np.eye(3))).any()
                assert np.isfinite(camera.directions_of(np.zeros((1, 2)))).all()
            accepted += 1
    assert 0 < accepted < 400
