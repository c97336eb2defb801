"""The studio files and services in nodes/."""

import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from streaming_kit import SCENE

from mvos_stream.cli.up import read_plan
from mvos_stream.studio.stopping import GRACE_S
from mvos_stream.studio.up.starter import write_starter
from mvos_stream.wire.keys import make_keys

NODES = Path(__file__).parents[2] / "nodes"
NAMES_IN_FILE = {
    "one-host.toml": ["node", "cam01", "cam02", "cam03", "record", "console"],
    "node-host.toml": ["node", "cam01"],
    "camera-host.toml": ["cam02", "cam03"],
    "desk-host.toml": ["record", "console"],
}


@pytest.mark.parametrize("path", sorted(NODES.rglob("*.toml")), ids=lambda path: path.name)
def test_a_studio_file_passes_the_check(path, tmp_path):
    SCENE.rig.save(tmp_path / "cameras.json")
    make_keys(tmp_path / "keys", ["local", "camera-host", "desk-host"])
    programs = read_plan(Path(shutil.copy(path, tmp_path))).programs
    assert [program.name for program in programs] == NAMES_IN_FILE[path.name]
    assert all(("--keys" in str(program)) == (path.parent.name == "several-hosts") for program in programs)


def test_the_starter_file_passes_the_check(tmp_path):
    write_starter(tmp_path / "studio.toml", [])
    assert [program.name for program in read_plan(tmp_path / "studio.toml").programs] == ["node", "console"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize("path", sorted(NODES.rglob("*.service")), ids=lambda path: path.name)
def test_systemd_finds_no_fault_in_a_unit(path, tmp_path):
    text = path.read_text()
    program = text.split("ExecStart=")[1].split()[0]
    (tmp_path / path.name).write_text(text.replace(program, sys.executable))  # it must exist
    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / path.name], capture_output=True, text=True
    )
    assert verdict.returncode == 0 and path.name not in verdict.stderr, verdict.stderr
    assert "NUMBA_CACHE_DIR=" in text and int(text.split("TimeoutStopSec=")[1].split()[0]) > 3 * GRACE_S


def test_the_launchd_agent_is_a_property_list_named_after_its_label():
    (path,) = NODES.rglob("*.plist")
    agent = plistlib.loads(path.read_bytes())
    assert agent["Label"] == path.stem and agent["ProgramArguments"][1] == "up"
    assert "NUMBA_CACHE_DIR" in agent["EnvironmentVariables"] and agent["ExitTimeOut"] > 3 * GRACE_S
