"""The tests of this folder need a kernel or a CPU of their own, so they always run in a guest that
qemu emulates. emulation/plugin.py says what a test has there."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build(build):
    """Wraps the harness's build(), so that any user can run the programs."""

    def build_for_all(*arguments, **options):
        program = build(*arguments, **options)
        for folder in program.parents[:2]:
            folder.chmod(0o755)
        return program

    return build_for_all


@pytest.fixture
def scratch_disk():
    """A block device of 64 MiB that nothing else uses."""
    return Path("/dev/vdb")


def pytest_configure(config):
    config.addinivalue_line("markers", "last: changes the guest until it reboots, so it runs last")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)
