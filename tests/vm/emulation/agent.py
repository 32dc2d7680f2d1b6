"""The pytest plugin in the guest. It runs each test that the host names, and sends its reports."""

import functools
import json
import os
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol


def name_of(item):
    """A test's name on both sides. Its node id depends on where pytest was started."""
    return f"{item.path}::{item.nodeid.partition('::')[2]}"


@functools.cache
def port():
    """The reader and the writer of the serial port to the host, which can be opened only once."""
    [device] = Path("/dev").glob("vport*p1")
    reader = open(device, "rb", opener=lambda path, _: os.open(path, os.O_RDWR))
    return reader, open(reader.fileno(), "wb", closefd=False)


def ask_host(**message):
    reader, writer = port()
    writer.write(json.dumps(message).encode() + b"\n")
    writer.flush()
    return json.loads(reader.readline())


@pytest.fixture(scope="session")
def build_on_host():
    @functools.cache
    def build(name, *flags):
        answer = ask_host(build=[name, *map(str, flags)])
        assert "program" in answer, answer["error"]
        return Path(answer["program"])

    return build


def pytest_runtestloop(session):
    """Never returns: the host ends the guest."""
    if session.testsfailed:
        raise session.Interrupted("the tests cannot be collected in the guest")
    items = {name_of(item): item for item in session.items}
    serialize = functools.partial(
        session.config.hook.pytest_report_to_serializable, config=session.config
    )
    order = ask_host(ready=True)
    while True:
        item = items[order["test"]]
        reports = runtestprotocol(item, log=False, nextitem=items.get(order["next_test"]))
        order = ask_host(reports=[serialize(report=report) for report in reports])
