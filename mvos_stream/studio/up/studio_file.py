"""The studio file: what one host runs. All of it is checked before anything starts."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, chdir
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from mvos_stream.core.camera import check_camera_name
from mvos_stream.core.errors import InputError, naming
from mvos_stream.core.options import Options
from mvos_stream.core.rig import MAX_CAMERAS, Rig
from mvos_stream.media.files import name_key
from mvos_stream.media.live.kinds import kind_of
from mvos_stream.media.live.urls import StreamUrl
from mvos_stream.studio.node.doors import Network
from mvos_stream.studio.up.command_line import (
    command_line,
    flag_of,
    in_order,
    parameters_of,
    path_of,
    text_of,
    values_of,
)
from mvos_stream.studio.up.plan import Plan, Program, Recordings
from mvos_stream.studio.up.toml_tables import holds_secret_url, known_keys, plain_key, read_toml
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.keys import NodeKeys, client_options

VERSION = 1
COMMAND_OF_TABLE = {
    "node": "node",
    "camera": "capture",
    "replay": "replay",
    "record": "record",
    "console": "console",
}
_CONNECT_KEYS = ("frames", "masks", "keys")
_FROM_CONNECT = {"to": "frames", "from": "masks", "keys": "keys"}  # a client's key, and where it comes from
_ADDRESS_KEYS = ("frames", "masks", "broadcast", "to", "from")
_OUTPUT_KEYS = ("out", "state", "token-file")  # the paths that need not exist yet
_LOOPBACK_OF_WILDCARD = {"*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}

Table = dict[str, Any]
SourceCheck = Callable[[str, click.Context], None]


def read_studio_file(path: Path, commands: Mapping[str, click.Command], check_source: SourceCheck) -> Plan:
    """`commands` is by table. `check_source` refuses the options that are not for a kind of source."""
    with _naming(str(path)):
        return _Reader(path.absolute().parent, commands, check_source).plan(read_toml(path))


class _Reader:
    def __init__(
        self, folder: Path, commands: Mapping[str, click.Command], check_source: SourceCheck
    ) -> None:
        self._folder, self._commands, self._check_source = folder, commands, check_source
        self._keys = {kind: list(parameters_of(command)) for kind, command in commands.items()}
        self._keys["record"].append("mcap")
        self._keys["connect"] = list(_CONNECT_KEYS)
        self._homes = {"version": "at the top of the file, before any table"}
        for key in {key for keys in self._keys.values() for key in keys} - {"cameras"}:
            kinds = [kind for kind, keys in self._keys.items() if key in keys]
            self._homes[key] = "under " + " or ".join(map(_heading, kinds))
        self._connect: Table = {}
        self._rig: Rig | None = None  # with the node's cameras only

    def plan(self, document: Table) -> Plan:
        _check_version(document)
        top = known_keys(document, ["version", *self._keys], self._homes)
        programs = []
        for table in _tables("connect", top):
            with _naming("[connect]"):
                self._read_connect(table)
        for kind in COMMAND_OF_TABLE:
            for number, table in enumerate(_tables(kind, top), 1):
                with _naming(f"{_heading(kind)} number {number}" if kind == "camera" else _heading(kind)):
                    programs.append(self._program(kind, self._with_addresses(kind, table)))
        if not programs:
            raise InputError(f"there is nothing to run: add {', '.join(map(_heading, COMMAND_OF_TABLE))}")
        _check_names([program.name for program in programs if program.command == "capture"])
        return Plan(self._folder, programs, self._connect.get("masks"), self._connect.get("keys"))

    def _read_connect(self, written: Table) -> None:
        self._connect = self._with_addresses("connect", written)
        if "keys" in self._connect:
            self._connect["keys"] = path_of("keys", self._connect["keys"], self._folder)
            client_options(self._connect["keys"])

    def _with_addresses(self, kind: str, written: Table) -> Table:
        """The table under its plain keys, with its addresses checked."""
        table = known_keys(written, self._keys[kind], self._homes)
        ranges = {"frames"} if kind == "replay" else set()
        for key in (table.keys() & _ADDRESS_KEYS) - ranges:
            with _naming(key):
                table[key] = _fixed_address(text_of("it", table[key]), self._folder)
        return table

    def _program(self, kind: str, table: Table) -> Program:
        command = self._commands[kind]
        for key, source in _FROM_CONNECT.items() if kind != "node" else ():
            if key in self._keys[kind] and source in self._connect:
                table.setdefault(key, str(self._connect[source]))
        words, context = command_line(command, table, self._folder)
        values = values_of(context)
        _check_inputs(values, (*_OUTPUT_KEYS, "strokes") if kind == "console" else _OUTPUT_KEYS)
        for name in (values.get("cameras") or ()) if self._rig else ():
            self._check_camera(name)
        if kind != "node":
            client_options(values.get("keys"))
        program = Program(kind, COMMAND_OF_TABLE[kind])
        if kind == "node":
            self._follow_node(values)
        elif kind == "camera":
            del words["source"]  # others on this host can read a command line
            program = self._camera(values, context)
        elif kind == "replay":
            program = replace(program, ends=not values["loop"])
        elif kind == "record":
            del words["out"]
            if table.get("mcap") and "format" in table:
                raise InputError("a recording holds frames and masks in its own way: remove format, or mcap")
            program = replace(program, recordings=_recordings(values["out"], table.get("mcap", False)))
        return replace(program, arguments=in_order(command, words))

    def _camera(self, values: Table, context: click.Context) -> Program:
        name, source = values["name"], values["source"]
        self._check_camera(name)
        if source.startswith("~"):
            source = str(path_of("source", source, self._folder))
        try:
            with chdir(self._folder):
                kind = kind_of(source)
        except InputError as error:  # its disk may come later, and the other cameras must not wait for it
            return Program(name, "capture", (), source, f"warning: {error}", ends=not values["loop"])
        self._check_source(kind, context)
        shown = f"{kind} {StreamUrl.parse(source) if kind == 'stream' else source}"
        return Program(name, "capture", (), source, shown, ends=kind == "file" and not values["loop"])

    def _follow_node(self, values: Table) -> None:
        """Check what the node would refuse, and point the clients at it."""
        for settings in (Options, Network):
            settings(**{each.name: values[plain_key(each.name)] for each in fields(settings)})
        if values["keys"]:
            NodeKeys(values["keys"])
        if values["rig"]:
            rig = Rig.load(values["rig"], values["size"])
            self._rig = rig.select(values["cameras"]) if values["cameras"] else rig
        for key in ("frames", "masks"):
            if key in self._connect:
                raise InputError(f"this host's clients connect to it: remove {key} from [connect]")
            host, _, port = values[key].removeprefix("tcp://").rpartition(":")
            loopback = _LOOPBACK_OF_WILDCARD.get(host)
            self._connect[key] = f"tcp://{loopback}:{port}" if loopback else values[key]
        if values["keys"] and "keys" not in self._connect:
            raise InputError(
                "a node with keys admits no one else, not even its supervisor: "
                "add a [connect] table whose keys is the folder of this host's clients"
            )
        if not values["keys"] and "keys" in self._connect:
            raise InputError("keys is missing, and clients with the keys in [connect] need a node with keys")

    def _check_camera(self, name: str) -> None:
        check_camera_name(name)
        if self._rig and name not in self._rig.names:
            raise InputError(f"the node has no camera {name!r}; it has {', '.join(self._rig.names)}")


def _naming(place: str) -> AbstractContextManager[None]:
    return naming(place, click.UsageError)


def _heading(kind: str) -> str:
    return "[[camera]]" if kind == "camera" else f"[{kind}]"


def _check_version(document: Table) -> None:
    """Before the keys, since a later version may have others."""
    for key, version in document.items():
        if key.casefold() == "version" and str(version) not in (str(VERSION), f"{VERSION}.0"):
            shown = "..." if holds_secret_url(version) else repr(version)
            raise InputError(f"it has format version {shown}, and this release reads version {VERSION}")


def _tables(kind: str, top: Table) -> list[Table]:
    """Single and double brackets both serve."""
    found = top.get(kind, [])
    tables = found if isinstance(found, list) else [found]
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{kind} must be a table: write {_heading(kind)}, with its keys on the lines below")
    if len(tables) > (most := MAX_CAMERAS if kind == "camera" else 1):
        raise InputError(f"there are {len(tables)} {kind} tables, and a file takes up to {most}")
    return tables


def _fixed_address(address: str, folder: Path) -> str:
    is_local(address)
    if re.fullmatch(r"tcp://.*:(\*|0+)|ipc://\*", address):
        raise InputError(f"{address} would change at every restart: give it a fixed port")
    if address.startswith("ipc://") and not address.startswith("ipc://@"):
        return f"ipc://{folder / address.removeprefix('ipc://')}"
    return address


def _check_inputs(values: Table, outputs: Collection[str]) -> None:
    for key, value in values.items():
        if isinstance(value, Path) and key not in outputs and not value.exists():
            raise InputError(f"{key}: cannot find {value}")


def _recordings(out: Path, mcap: object) -> Recordings:
    if out.suffix.lower() == ".mcap" or (out.exists() and not out.is_dir()):
        raise InputError("out is the folder that holds the recordings; for MCAP files in it, add mcap = true")
    return Recordings(out, ".mcap" if flag_of("mcap", mcap) else "")


def _check_names(cameras: list[str]) -> None:
    seen = set()
    for name in cameras:
        if name_key(name) in seen:
            raise InputError(f"two cameras have the name {name!r} (letter case does not count)")
        seen.add(name_key(name))
