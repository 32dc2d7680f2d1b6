"""aarch64's BTI and pointer authentication, on a CPU that enforces both.

tests/e2e has the stacks of programs that are built with -mbranch-protection=standard. Their code is
not guarded, since Debian's start files are not marked for BTI.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.unharmed import assert_rounds, assert_unharmed, forbid_core_dumps

pytestmark = pytest.mark.only_on("aarch64")

# For each landing pad: its code, and the -mbranch-protection that begins malloc with it.
LANDING_PADS = {
    "bti_c": (0xD503245F, "bti"),
    "paciasp": (0xD503233F, "standard"),
    "pacibsp": (0xD503237F, "bti+pac-ret+b-key"),
}
MARKED = ["-shared", "-fPIC", "-nostartfiles", "-mno-outline-atomics", "-Wl,-z,force-bti"]


@pytest.fixture(params=LANDING_PADS)
def start_guarded(request, build, start):
    """start_guarded(NAME, *arguments) is like start(), with an allocator on guarded pages."""
    pad, protection = LANDING_PADS[request.param]
    flag = f"-mbranch-protection={protection}"
    library = build("guarded_allocator", *MARKED, flag)
    symbols = subprocess.check_output(["nm", library], text=True)
    malloc = int(re.search(r"(\w+) T malloc\n", symbols)[1], 16)

    def start_guarded(*command):
        target = start(*command, flags=(flag,), env=os.environ | {"LD_PRELOAD": str(library)})
        [code] = (code for (path, _), code in target.code().items() if path == str(library))
        assert int.from_bytes(code[malloc:][:4], "little") == pad
        assert is_guarded(target, library)
        return target, library

    return start_guarded


def is_guarded(target, library):
    """Whether all of the library's code is."""
    smaps = Path(f"/proc/{target.pid}/smaps").read_text()
    flags = re.findall(rf" r.xp .* {library}\n(?:.*\n)*?VmFlags: (.*)", smaps)
    return flags and all("bt" in each.split() for each in flags)


def test_call_that_misses_the_landing_pad_is_fatal(build, spawn):
    library = build("guarded_allocator", *MARKED, "-mbranch-protection=bti")
    settings = {"LD_PRELOAD": str(library), "SKIP_LANDING_PAD": "1"}
    target = spawn(build("rounds"), env=settings, preexec_fn=forbid_core_dumps)
    assert target.wait() == -signal.SIGILL


def test_guarded_allocator_is_counted_exactly_and_stays_guarded(start_guarded, attach):
    target, library = start_guarded("rounds")
    code = target.code()
    tracer = attach(target)
    assert is_guarded(target, library)
    for _ in range(5):
        target.work()
    profile = tracer.finish()
    assert_rounds(profile, 5)
    for sample in profile.samples:
        assert "main" in sample.functions and sample.functions[-1] == "_start"
    assert "warning" not in tracer.stderr
    assert_unharmed(target, code)
    assert is_guarded(target, library)


def test_busy_callers_of_a_guarded_allocator_are_unharmed(start_guarded, attach, breakpoints):
    target, _ = start_guarded("witness", "busy")
    code = target.code()
    if breakpoints == "fast":
        assert attach(target, rate="4K").stop(signal.SIGKILL) == -signal.SIGKILL
        target.work()
    tracer = attach(target, rate="64K")
    target.work()
    assert tracer.stop() == 0, tracer.stderr
    assert_unharmed(target, code)


@pytest.mark.parametrize("protection", ["pac-ret+leaf", "pac-ret+leaf+b-key"])
def test_stack_is_whole_where_a_leaf_has_signed_its_link_register(start, record, protection):
    target = start("handler_allocates", flags=(f"-mbranch-protection={protection}",))
    [sample] = record(target, "own").samples
    handler, _trampoline, *interrupted = sample.functions
    assert (handler, *interrupted[:2], interrupted[-1]) == (
        "handler", "fault_at_entry", "main", "_start"
    )
