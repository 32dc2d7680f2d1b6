"""The pytest plugin on the host. It runs the tests of tests/vm in a guest, or with --guest all.

pytest runs on both sides. The host's picks the tests, boots one guest for all of them, and shows
the reports that the guest's sends back. No test body or fixture runs on the host.

In the guest a test is root, and has:
- the fixtures of tests/e2e/harness.
- a /usr, which is the host's or the sysroot's, and this repository, read-only; no other file of the
  host, and only loopback.
- the compilers, binutils and `go` of host_tools.py, which run on the host.
- cgroup v2 at /sys/fs/cgroup, with the io, memory and pids controllers; no swap.
- Yama at scope 0, and SELinux with no policy or one that forbids nothing.
- /tmp, and so `tmp_path`, on ext4; and a blank disk, /dev/vdb.
"""

import compileall
import dataclasses
import platform
import tempfile
import warnings
from pathlib import Path

import pytest

from emulation.agent import name_of
from emulation.guest import Guest, GuestLost
from emulation.machines import MACHINES
from harness.programs import REPOSITORY
from harness.tracer import BINARY

ALWAYS_IN_GUEST = REPOSITORY / "tests" / "vm"
GUEST = pytest.StashKey[Guest]()
E_MACHINE = slice(18, 20)  # In an ELF header.


def pytest_addoption(parser):
    parser.addoption("--guest", choices=MACHINES, help="run every test on this emulated machine")
    parser.addoption("--guest-cpus", type=int, default=2, help="one is quickest to emulate")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(cpu): is about this CPU, and left out on others")
    config.addinivalue_line("markers", "not_in_guest(reason): is left out with --guest")


def machine_of(config):
    machine = MACHINES[config.getoption("guest") or "x86_64"]
    return dataclasses.replace(machine, cpu_count=config.getoption("guest_cpus"))


def is_for_guest(item):
    is_host = not item.config.pluginmanager.has_plugin("emulation.agent")
    return is_host and (item.config.getoption("guest") or ALWAYS_IN_GUEST in item.path.parents)


def can_run(item):
    cpu = machine_of(item.config).cpu if is_for_guest(item) else platform.machine()
    if is_for_guest(item) and item.get_closest_marker("not_in_guest"):
        return False
    return all(mark.args[0] == cpu for mark in item.iter_markers("only_on"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not can_run(item)])
    items[:] = filter(can_run, items)
    machine = machine_of(config)
    built_for = int.from_bytes(BINARY.read_bytes()[E_MACHINE], "little")
    if any(map(is_for_guest, items)) and built_for != machine.elf_machine:
        raise pytest.UsageError(f"{BINARY} is not for {machine.cpu}: set CMEMPROF_ATTACH")


def compile_python(sysroot):
    """Debian compiles Python's modules when it installs them, and a sysroot is only unpacked."""
    with warnings.catch_warnings(action="ignore"):
        for folder in sysroot.glob("usr/lib/python3*"):
            compileall.compile_dir(folder, quiet=2, stripdir=str(sysroot), prependdir="/")


def boot(session):
    machine = machine_of(session.config)
    if machine.sysroot:
        compile_python(machine.sysroot)
    directory = tempfile.TemporaryDirectory(prefix="cmemprof-vm-")
    session.config.add_cleanup(directory.cleanup)
    basetemp = Path(directory.name) / "pytest"
    command = [
        *("/usr/bin/python3", "-m", "pytest", "-q", "--color=no", "-p", "emulation.agent"),
        *("-p", "no:cacheprovider", f"--rootdir={REPOSITORY}", f"--basetemp={basetemp}"),
        *sorted({item.path for item in session.items if is_for_guest(item)}),
    ]
    guest = Guest(machine, command, Path(directory.name), basetemp)
    session.config.add_cleanup(guest.close)
    return guest


def run_in_guest(item, next_item):
    stash = item.config.stash
    if GUEST not in stash:
        stash[GUEST] = boot(item.session)
    guest = stash[GUEST]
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


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if not is_for_guest(item):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in run_in_guest(item, nextitem):
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
