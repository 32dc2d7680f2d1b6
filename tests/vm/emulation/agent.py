"""The pytest plugin in the guest. It runs each test that the host names, and sends its reports."""

import functools
import json
import os
from pathlib import Path

from _pytest.runner import runtestprotocol


def name_of(item):
    """A test's name on both sides. Its node id depends on where pytest was started."""
    return f"{item.path}::{item.nodeid.partition('::')[2]}"


def ask_host(**message):
    """The serial port can be open only once, so it is left closed for on_host.sh."""
    [device] = Path("/dev").glob("vport*p1")
    with open(device, "rb", opener=lambda path, _: os.open(path, os.O_RDWR)) as reader:
        with open(reader.fileno(), "wb", closefd=False) as writer:
            writer.write(json.dumps(message).encode() + b"\n")
        return json.loads(reader.readline())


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
