"""The tests of this folder run on Debian's kernel, in a guest that qemu emulates.

pytest runs on both sides. The host's picks the tests, boots one guest for all of them, and shows
the reports that the guest's sends back. No test body or fixture runs on the host.

In the guest a test is root, and has:
- the fixtures of tests/e2e/harness. `build` compiles on the host.
- the host's /usr and this repository, read-only; no other file of the host, and only loopback.
- cgroup v2 at /sys/fs/cgroup, with the io, memory and pids controllers; no swap.
- Yama at scope 0, and SELinux with no policy or one that forbids nothing.
- /tmp, and so `tmp_path`, on ext4; and a blank disk, `scratch_disk`.
"""

import tempfile
from pathlib import Path

import pytest

from emulation.agent import name_of
from emulation.cpu import X86_64
from emulation.guest import Guest, GuestLost

FOLDER = Path(__file__).parent
GUEST = pytest.StashKey[Guest]()


@pytest.fixture(scope="session")
def build(build_on_host):
    return build_on_host


@pytest.fixture
def scratch_disk():
    """A block device of 64 MiB that nothing else uses."""
    return Path("/dev/vdb")


def pytest_configure(config):
    config.addinivalue_line("markers", "last: changes the guest until it reboots, so it runs last")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


def guest_of(session):
    config = session.config
    if GUEST not in config.stash:
        directory = tempfile.TemporaryDirectory(prefix="cmemprof-vm-")
        config.add_cleanup(directory.cleanup)
        files = sorted({item.path for item in session.items if FOLDER in item.path.parents})
        config.stash[GUEST] = Guest(X86_64, files, Path(directory.name))
        config.add_cleanup(config.stash[GUEST].close)
    return config.stash[GUEST]


def run_in_guest(item, next_item):
    guest = guest_of(item.session)
    shown = len(guest.console())
    try:
        serialized = guest.run(name_of(item), next_item and name_of(next_item))
    except GuestLost as loss:
        return [pytest.TestReport(item.nodeid, item.location, {}, "failed", str(loss), "call")]
    deserialize = item.config.hook.pytest_report_from_serializable
    reports = [deserialize(config=item.config, data=data) for data in serialized]
    for report in reports:
        report.nodeid, report.location = item.nodeid, item.location
        if report.failed:
            report.sections.append(("The guest's console", guest.console()[shown:]))
    return reports


def pytest_runtest_protocol(item, nextitem):
    if FOLDER not in item.path.parents:
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in run_in_guest(item, nextitem):
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
