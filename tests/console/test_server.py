"""`mvos console` without a browser: who is let in, and what it makes of bad requests."""

import re
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import numpy as np
import pytest
from click.testing import CliRunner
from console_kit import Cameras, answers, running_console
from streaming_kit import NAMES, PATIENCE_S, SCENE, free_addresses, running_node, wait_until

from mvos_stream import InputError, NodeControl
from mvos_stream.cli.main import main
from mvos_stream.console.guard import token_from
from mvos_stream.console.server import open_door

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
LOOK = {"ask": "look", "mode": "outline", "fresh": True, "views": [{"camera": NAMES[0], "width": 80}]}
LINE = {"camera": NAMES[0], "width": 5, "x": [10, 20], "y": [10, 20], "seen": [0, 0]}


def get(console, path, **headers):
    with closing(HTTPConnection("127.0.0.1", urlsplit(console.url).port, timeout=PATIENCE_S)) as connection:
        upgrade = UPGRADE if path.endswith("socket") else {}
        connection.request(
            "GET", path, headers=upgrade | {key.replace("_", "-"): headers[key] for key in headers}
        )
        return connection.getresponse()


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with (
        running_node(SCENE.write(folder / "take")) as node,
        Cameras(node.frames, SCENE.instant(0).images),
        running_console("--from", node.masks, cwd=folder) as process,
    ):
        process.node, process.folder = node, folder
        yield process


@pytest.mark.parametrize("path", ["/", "/static/console.js", f"/matte/{NAMES[0]}", "/socket"])
def test_only_its_own_host_and_origin_are_served(console, path):
    served = 101 if path == "/socket" else 200
    assert get(console, path, Host="localhost:9000", Origin="http://localhost:9000").status == served
    for host in ("localhost.example.org", "example.org:5580", "127.0.0.1.example.org", "192.0.2.1", ""):
        assert get(console, path, Host=host, Origin=f"http://{host}").status == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1", ""):
        assert get(console, path, Origin=origin).status == 403
    for site in ("cross-site", "same-site"):
        assert get(console, path, Sec_Fetch_Site=site, Sec_Fetch_Dest="iframe").status == 403


def test_it_serves_its_own_files_alone_and_they_name_no_other_host(console):
    page = get(console, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert re.fullmatch(
        "default-src 'self';.* frame-ancestors 'none'", page.getheader("Content-Security-Policy")
    )
    assert get(console, "/static/link.js").getheader("Content-Type").startswith("text/javascript")
    for path in ("/server.py", "/static/../server.py", "/static/%2e%2e/server.py", "/static/"):
        assert get(console, path).status == 404


def test_bad_requests_get_their_cause_and_change_nothing(console):
    rng = np.random.default_rng(7)
    junk = [None, -1, 1 << 70, 0.5, "x", "../..", [], [None], [[1]], {}, True, [1e400], "\ud800"]
    good = [LOOK, {"ask": "stroke", "tool": "subject"} | LINE, {"ask": "ignore", "tool": "ignore"} | LINE]
    good += [{"ask": "box-lines", "box": [0, 0, 0, 1, 1, 1], "cameras": list(NAMES)}]
    bad = [
        request | {key: junk[number]}
        for request in good
        for key in request.keys() - {"fresh", "seen", "cameras", "views"}
        for number in rng.choice(len(junk), 4, replace=False)
    ]
    bad += [{"ask": "box", "box": value} for value in junk[1:]] + [{"ask": "undo"}, {"ask": "stop-recording"}]
    bad += [
        LOOK | {"views": [{"camera": "a", "width": 9}] * 300},
        good[1] | {"seen": []},
        good[1] | {"x": [0, 1 << 40]},
    ]
    for request, answer in zip(bad, answers(console.url, bad), strict=True):
        assert "its log says why" not in answer["error"], request
    for unreadable in ("{", "[]", "[" * 100_000, " " * 300_000):
        assert answers(console.url, [unreadable]) == [None]
    (answer,) = answers(console.url, [LOOK])
    assert answer["state"]["undo"] is None and not (console.folder / "mvos-console").exists()


def test_it_asks_the_node_for_nothing_but_what_a_page_asks_for(console):
    with NodeControl(console.node.masks) as node:
        first, second = answers(console.url, [LOOK, LOOK | {"views": []}])
        assert [view["camera"] for view in first["picture"]["views"]] == [NAMES[0]]
        assert len(second["parts"]) == 1 and node.status()["subscribers"] == 0


def test_with_a_token_every_address_needs_it(tmp_path):
    with running_console("--from", free_addresses()[0], "--token-file", "secret", cwd=tmp_path) as console:
        token = (tmp_path / "secret").read_text().strip()
        assert (
            urlsplit(console.url).path == f"/{token}/"
            and stat.S_IMODE((tmp_path / "secret").stat().st_mode) == 0o600
        )
        for path, status in {"": 200, "static/link.js": 200, "cutout/a": 200, "socket": 101}.items():
            for host in ("192.0.2.1:5580", socket.gethostname()):
                assert get(console, f"/{token}/{path}", Host=host).status == status
            assert get(console, f"/{token}/{path}", Host="example.org").status == 403
            assert get(console, f"/{token}/{path}", Origin="http://example.org").status == 403
            for prefix in ("", f"/{token[:-1]}", f"/{token}x", "/%C3%A9"):
                assert get(console, f"{prefix}/{path}").status == 403
        assert get(console, f"/{token}").getheader("Location") == f"/{token}/"


def test_it_stops_cleanly_in_the_middle_of_requests(tmp_path):
    def ask_until_it_stops():
        with suppress(OSError, HTTPException):
            while True:
                served.append(get(console, "/").status)

    served = []
    with (
        ThreadPoolExecutor(3) as threads,
        running_console("--from", free_addresses()[0], cwd=tmp_path) as console,
    ):
        for _ in range(3):
            threads.submit(ask_until_it_stops)
        wait_until(lambda: len(served) > 30)
    assert console.returncode == 0


def test_an_address_other_than_loopback_gets_a_token_that_stays(tmp_path):
    tokens = []
    for host in ("127.0.0.1", "localhost", "0.0.0.0", "*"):
        with closing(open_door(host, 0, None, tmp_path / "made" / "token")) as door:
            tokens.append(door.token)
    assert tokens[:2] == [None, None] and tokens[2] == tokens[3] and len(tokens[2]) >= 24


def test_a_token_is_read_as_editors_save_it_and_a_weak_one_is_refused(tmp_path):
    (path := tmp_path / "token").write_bytes(b"\xef\xbb\xbf\r\n  0123456789abcdef \r\n\r\n")
    assert token_from(path) == "0123456789abcdef"
    for text in ("", "secret", "0123456789abcdef/..", "0123456789abcdef\nmore"):
        path.write_text(text)
        with pytest.raises(InputError, match="16 to 200 letters"):
            token_from(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "cannot listen on port"),
        (["--port", "0", "--from", "5571"], "not an address"),
        (["--out", f"{__file__}/out"], "--out must name a folder"),
        (["--soft"], "--soft is for reviewing a TAKE"),
        (["take", "--from", "tcp://127.0.0.1:1"], "either a TAKE or --from"),
        (["--port", "0", "nowhere"], "no such folder"),
    ],
)
def test_a_bad_command_is_refused(arguments, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["console", "--port", taken.getsockname()[1], *arguments])
    assert result.exit_code == 2 and message in result.output
