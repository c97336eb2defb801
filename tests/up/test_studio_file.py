"""What a studio file runs, and what it is refused for."""

import random
import re
from datetime import datetime

import pytest
from click.testing import CliRunner
from streaming_kit import SCENE

from mvos_stream import InputError
from mvos_stream.cli.main import main
from mvos_stream.cli.up import read_plan
from mvos_stream.studio.up.plan import Recordings
from mvos_stream.studio.up.studio_file import COMMAND_OF_TABLE
from mvos_stream.wire.keys import make_keys

COMMANDS = {table: main.get_command(None, name) for table, name in COMMAND_OF_TABLE.items()}
URL = "rtsp://viewer:hunter2@127.0.0.1:9/stream"
CAMERA = '[[camera]]\nname = "cam01"\nsource = "0"\n'
WHOLE = f"""version = 1
[node]
rig = "cameras.json"
masks = "tcp://*:6001"
trusted-network = true
cameras = "cam01,cam02"
volume = "-1,-1,0,1,1,2.5"
window = 3
method = "paper"
soft = false
[[camera]]
name = "cam01"
source = "{URL}"
size = "1280x720"
[replay]
take = "take"
[console]
port = 6002
"""


@pytest.fixture
def read(tmp_path):
    SCENE.rig.save(tmp_path / "cameras.json")
    (tmp_path / "take").mkdir()
    make_keys(tmp_path / "keys", ["own", "other"])

    def read(content):
        (tmp_path / "studio.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_plan(tmp_path / "studio.toml")

    return read


def values_of(program):
    """What the program's own command makes of its command line."""
    name, *arguments = program.command_line()
    source = ["--", program.source] if program.source else []
    return main.get_command(None, name).make_context(name, arguments + source).params


def test_each_table_becomes_its_command_with_paths_from_the_file_and_the_nodes_addresses(read, tmp_path):
    programs = read(WHOLE).programs
    assert [program.name for program in programs] == ["node", "cam01", "replay", "console"]
    node, _, replay, console = map(values_of, programs)
    assert (node["rig"], node["window"], node["soft"]) == (tmp_path / "cameras.json", 3, False)
    assert node["volume"] == "-1,-1,0,1,1,2.5" and node["masks"] == "tcp://*:6001"
    assert (replay["take"], replay["address"]) == (tmp_path / "take", "tcp://127.0.0.1:5570")
    assert (console["address"], console["port"]) == ("tcp://127.0.0.1:6001", 6002)
    assert programs[1].environment == {"MVOS_SOURCE": URL}
    assert "rtsp" not in " ".join(programs[1].command_line())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("version", "\N{BYTE ORDER MARK}version"),
        ("\n", "\r\n"),
        ("version = 1", ""),
        ("[node]", "[[NODE]]"),
        ("[[camera]]", "[Camera]"),
        ("trusted-network = true", 'Trusted_Network = "yes"'),
        ('"cam01,cam02"', '["cam01", "cam02"]'),
        ('"-1,-1,0,1,1,2.5"', "[-1, -1, 0, 1, 1, 2.5]"),
        ('"-1,-1,0,1,1,2.5"', "[[-1, -1, 0], [1, 1, 2.5]]"),
        ("paper", "Paper"),
        ('"1280x720"', "[1280, 720]"),
        ("window = 3", 'window = "3"'),
        ("window = 3", "window = 3.0"),
    ],
)
def test_other_ways_to_write_the_same_file(read, old, new):
    assert read(WHOLE.replace(old, new)) == read(WHOLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[node]\nbackgrond = 'x'", r"\[node\]: unknown key 'backgrond'.*'background'"),
        ("[[cameras]]\nname = 'a'", "unknown table 'cameras'.*'camera'"),
        (CAMERA + CAMERA + "fsp = 3", "number 2: unknown key 'fsp'.*'fps'"),
        ("[console]\nzzz = 1", "there are from, keys, port, host, token-file, out, strokes"),
        ("rig = 'cameras.json'", r"belongs under \[node\]"),
        ("[console]\nversion = 1", "at the top"),
        ("version = 2\n[novelty]", "format version 2"),
        ("", "nothing to run"),
        ("node = true", "must be a table"),
        ("[node]\n[Node]", "node is given twice"),
        ("[[node]]\n[[node]]", "takes up to 1"),
        ("[camera]\n[camera]", "double brackets"),
        (CAMERA + CAMERA.replace("cam01", "CAM01"), "two cameras have the name"),
        ("[[camera]]\nname = 'a'", "source is missing"),
        (CAMERA.replace("cam01", "a/b"), "cannot be a folder's"),
        ("[node]\nrig = 'cameras.json'\n" + CAMERA.replace("cam01", "cam1"), "no camera 'cam1'"),
        ("[node]\nrig = 'studio.toml'", "no calibrated camera"),
        ("[node]\nrig = 'absent.json'", "rig: cannot find"),
        ('[node]\nrig = "C:\\Users\\me.json"', "single quotes"),
        ('[node]\nrig = "C:\\studio\\me.json"', "single quotes"),
        ('[record]\nout = "D:\\takes\\new"', "single quotes"),
        ("[node]\nrig = cameras.json", "straight quotes"),
        ("[node]\nwindow =\N{NO-BREAK SPACE}3", "no-break space"),
        ("[node]\nwindow = 11", "window: 11 is not in the range"),
        ("[node]\nwindow = 2\nlookahead = 2", "lookahead must be"),
        ("[node]\nwindow = [1, 2]", "one number"),
        ("[node]\nsoft = 'perhaps'", "true or false"),
        ("[node]\nvolume = [1, 2]", "two opposite corners"),
        ("[node]\nframes = 'tcp://127.0.0.1:*'", "fixed port"),
        ("[node]\nmasks = 5571", "not an address"),
        ("[node]\nkeys = 'keys/node'", r"add a \[connect\]"),
        ("[node]\n[connect]\nkeys = 'keys/own'", "need a node with keys"),
        ("[node]\n[connect]\nframes = 'tcp://127.0.0.1:1'", "remove frames"),
        ("[node]\nmasks = 'tcp://*:6001'", "not a loopback address"),
        ("[console]\nkeys = 'keys/node'", "client's own folder"),
        (CAMERA + "loop = true", "loop is for a file"),
        (CAMERA.replace('"0"', '"ftp://127.0.0.1/a"'), "must start with"),
        ("[record]\nout = ''", "out is empty"),
        ("[record]\nout = 'all.mcap'", "mcap = true"),
        ("[record]\nout = 'all'\nmcap = true\nformat = ['png', 'coco']", "remove format"),
        ("[node]".encode("utf-16"), "not UTF-8"),
        pytest.param("#" * (2 << 20), "up to 1 MB", id="too long"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="too deep"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, content, message):
    with pytest.raises(InputError, match=rf"studio\.toml: .*{message}"):
        read(content)


def test_clients_take_addresses_and_keys_from_connect_unless_they_have_their_own(read, tmp_path):
    connect = "[connect]\nframes = 'tcp://127.0.0.1:1'\nmasks = 'tcp://127.0.0.1:2'\nkeys = 'keys/own'\n"
    camera, console = map(values_of, read(connect + CAMERA + "[console]\nkeys = 'keys/other'").programs)
    assert (camera["address"], camera["keys"]) == ("tcp://127.0.0.1:1", tmp_path / "keys/own")
    assert (console["address"], console["keys"]) == ("tcp://127.0.0.1:2", tmp_path / "keys/other")


def test_a_missing_file_is_a_warning_since_the_other_cameras_can_run(read):
    assert "warning: absent.mp4" in str(read(CAMERA.replace('"0"', '"absent.mp4"')).programs[0])


def test_values_stay_values(read):
    (camera,) = read("[[camera]]\nname = '--help; $(x)'\nsource = '-h'").programs
    assert values_of(camera)["name"] == "--help; $(x)" and camera.source == "-h"


def test_only_a_file_or_a_take_without_loop_ends(read):
    file = CAMERA.replace('"0"', '"cameras.json"')
    tables = [file, "[replay]\ntake = 'take'\n"]
    ends = [read(text).programs[0].ends for text in [*tables, *(t + "loop = true" for t in tables), CAMERA]]
    assert ends == [True, True, False, False, False]


def test_a_recording_never_gets_an_earlier_ones_name(tmp_path):
    now, recordings = datetime(2027, 3, 1, 14, 5, 9), Recordings(tmp_path, ".mcap")
    for name in ("2027-03-01_14-05-09.mcap", "2027-03-01_14-05-09_2.mcap", "2027-03-01_14-05-09_3.mcap"):
        assert recordings.unused_path(now) == tmp_path / name
        (tmp_path / name).touch()


def test_check_lists_the_commands_and_makes_nothing(read, tmp_path):
    read(WHOLE + "[record]\nout = 'new'\nmcap = true")
    outcome = CliRunner().invoke(main, ["up", "--check", str(tmp_path / "studio.toml")])
    assert outcome.exit_code == 0 and "hunter2" not in outcome.output
    assert re.findall(r"mvos (\w+)", outcome.output) == list(COMMAND_OF_TABLE.values())
    assert re.search(r"new.[\d_-]+\.mcap", outcome.output) and not (tmp_path / "new").exists()


def test_a_password_under_any_key_is_in_no_message(read):
    for table, command in COMMANDS.items():
        for key in [f'"{URL}"', *(max(each.opts, key=len).lstrip("-") for each in command.params)]:
            needed = {"camera": {"name": "a", "source": "0"}, "replay": {"take": "take"}}.get(table, {})
            lines = [f"{name} = '{value}'" for name, value in (needed | {key: URL}).items()]
            try:
                shown = "\n".join(map(str, read("\n".join([f"[{table}]", *lines])).programs))
            except InputError as error:
                shown = str(error)
            assert "hunter2" not in shown, key


def test_a_damaged_file_is_read_or_refused_without_its_password(read):
    rng, outcomes = random.Random(1), set()
    values = ["[]", "{}", "[{}]", "[[]]", "nan", "-1", "1e999", "true", "2027-01-01", "'~x'", '"\\u0000"']
    for _ in range(400):
        lines = WHOLE.splitlines()
        place = rng.randrange(len(lines))
        line, cut = lines[place], rng.randrange(len(lines[place]))
        lines[place] = rng.choice(
            [f"{line.split('=')[0]}= {rng.choice(values)}", line[:cut], line[cut:], "", rng.choice(lines)]
        )
        try:
            outcomes.add(bool(read("\n".join(lines))))
        except InputError as error:
            assert "hunter2" not in str(error)
            outcomes.add(False)
    assert outcomes == {True, False}


def test_a_replay_takes_the_options_that_say_how_to_read_its_take(read):
    table = (
        "[replay]\ntake = 'take'\nframes = '5-44'\nturn = { cam01 = 90, cam02 = 180 }\npair = 'cam01=a.mp4'"
    )
    *_, replay = read("[node]\n" + table).programs
    values = values_of(replay)
    assert (values["frames"], values["turn"]) == (slice(5, 45), {"cam01": 90, "cam02": 180})
    assert values["pair"]["cam01"].name == "a.mp4"
