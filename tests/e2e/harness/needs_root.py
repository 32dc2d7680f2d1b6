"""A pytest plugin for the marker `needs_root(reason)`.

Without root, the marked tests are deselected and listed at the end of the run. With CI=true, a run
without root fails instead.
"""

import os
from collections import defaultdict

import pytest

IS_ROOT = os.geteuid() == 0
LEFT_OUT = pytest.StashKey[dict]()  # The reason for each deselected test, by its id.


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_root(reason): left out unless root runs the tests")
    config.stash[LEFT_OUT] = {}


def pytest_sessionstart():
    if not IS_ROOT and os.environ.get("CI") == "true":
        raise pytest.UsageError("with CI=true no test may be left out, and some need root")


@pytest.hookimpl(trylast=True)  # After -k and -m, so that only tests that were asked for count.
def pytest_collection_modifyitems(config, items):
    if IS_ROOT:
        return
    marked = {item: mark for item in items if (mark := item.get_closest_marker("needs_root"))}
    items[:] = [item for item in items if item not in marked]
    config.hook.pytest_deselected(items=list(marked))
    config.stash[LEFT_OUT] = {item.nodeid: mark.args[0] for item, mark in marked.items()}
    if hasattr(config, "workeroutput"):
        config.workeroutput["left_out"] = config.stash[LEFT_OUT]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under pytest-xdist the workers collect the tests, but the controller prints the summary."""
    node.config.stash[LEFT_OUT].update(getattr(node, "workeroutput", {}).get("left_out", {}))


def pytest_terminal_summary(terminalreporter, config):
    left_out = config.stash[LEFT_OUT]
    if not left_out:
        return
    by_reason = defaultdict(list)
    for test, reason in left_out.items():
        by_reason[reason].append(test)
    terminalreporter.section(f"tests left out because they need root: {len(left_out)}", yellow=True)
    for reason, tests in by_reason.items():
        terminalreporter.line("\n  ".join([f"Only root can {reason}:", *tests]))
    terminalreporter.line("Run as root to include them.")
