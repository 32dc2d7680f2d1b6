"""MongoDB's server, which is linked with Google's tcmalloc."""

import json
import os
import socket
import struct

import pytest

from harness.conda import conda_prefix
from harness.unharmed import complete_percent
from harness.waiting import TIMEOUT

OP_MSG = 2013


@pytest.fixture
def mongod():
    return conda_prefix("mongodb=8.3.7") / "bin" / "mongod"


def test_every_call_that_tcmalloc_counts_is_seen(mongod, build, spawn, tool, tmp_path):
    library = build("tcmalloc_countdown", "-shared", "-fPIC", "-ftls-model=initial-exec")
    # The seed fixes which initializers run. tcmalloc does not count a realloc that stays in place,
    # and some of them make many.
    options = ["--initializerShuffleSeed=1", "--version"]
    target = spawn(mongod, *options, env=os.environ | {"LD_PRELOAD": str(library)})
    target.expect("ready")
    tracer = tool("-p", target.pid, "-r", 1, "-o", "out.json")
    tracer.wait_until_armed()
    target.send()
    while not (line := target.read_line()).startswith("counted "):
        pass
    assert tracer.wait() == 0
    totals = json.loads((tmp_path / "out.json").read_text())["totals"]
    calls, size = totals["alloc_objects"]["value"], totals["alloc_space"]["value"]
    assert calls > 50_000
    assert calls + size == pytest.approx(int(line.split()[1]), abs=500)
    assert "warning" not in tracer.stderr


def bson(document):
    def element(name, value):
        if isinstance(value, str):
            kind, body = 2, struct.pack("<i", len(value) + 1) + value.encode() + b"\0"
        elif isinstance(value, dict):
            kind, body = 3, bson(value)
        else:
            kind, body = 4, bson(dict(enumerate(value)))
        return bytes([kind]) + f"{name}\0".encode() + body

    elements = b"".join(element(*item) for item in document.items())
    return struct.pack("<i", len(elements) + 5) + elements + b"\0"


def run_command(connection, command):
    body = struct.pack("<iB", 0, 0) + bson(command | {"$db": "test"})
    connection.sendall(struct.pack("<4i", 16 + len(body), 1, 0, OP_MSG) + body)
    with connection.makefile("rb") as replies:
        [length] = struct.unpack("<i", replies.read(4))
        reply = replies.read(length - 4)
    assert b"\x01ok\0" + struct.pack("<d", 1) in reply and b"writeErrors" not in reply, reply
    return reply


def test_running_server_is_profiled_with_default_options(mongod, spawn, tool, tmp_path):
    options = ["--bind_ip", "127.0.0.1", "--port", 0, "--nounixsocket", "--dbpath", tmp_path]
    target = spawn(mongod, *options, "--wiredTigerEngineConfigString", "log=(prealloc=false)")
    while (entry := json.loads(target.read_line()))["msg"] != "Waiting for connections":
        pass
    with socket.create_connection(("127.0.0.1", entry["attr"]["port"]), TIMEOUT) as connection:
        tracer = tool("-p", target.pid, "-o", "out", output=tmp_path / "out")
        tracer.wait_until_armed()
        for number in range(200):
            document = {"_id": str(number), "text": "x" * 10_000}
            run_command(connection, {"insert": "notes", "documents": [document]})
        profile = tracer.finish()
        assert b"x" * 10_000 in run_command(connection, {"find": "notes", "filter": {"_id": "99"}})

    assert "warning" not in tracer.stderr
    assert complete_percent(tracer) >= 99
    assert profile.total().alloc_space > 200 * 10_000
    assert any("SessionWorkflow" in str(sample.functions) for sample in profile.samples)
