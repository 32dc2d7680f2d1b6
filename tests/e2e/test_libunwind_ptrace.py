"""Threads in a ptrace stop are unwound through libunwind-ptrace's accessors, and get the stacks
that its stock accessors give. targets/upt_shim.c shows both."""

import json
import signal
from pathlib import Path

import pytest

from harness import pprof
from harness.faults import with_preload
from harness.unharmed import forbid_core_dumps

STOCK_STACK = "upt_shim: stack "
TARGET_KILLED = 4
ORDINARY = [(), ("-O0",), ("-no-pie",), ("-fno-omit-frame-pointer",)]

each_accessor = pytest.mark.parametrize("accessor", ["memory", "registers"])


@pytest.fixture
def attach_with_shim(build, tool, tmp_path):
    def attach_with_shim(target, kind, **settings):
        shim = build("upt_shim", "-shared", "-fPIC", "-lunwind-ptrace", "-lunwind-generic")
        output = tmp_path / "heap.pb.gz"
        arguments = ["-p", target.pid, "--breakpoints", kind, "-r", 1, "-o", output]
        options = with_preload(shim, settings)
        tracer = tool(*arguments, "-o", tmp_path / "heap.json", output=output, **options)
        tracer.wait_until_armed()
        return tracer

    return attach_with_shim


@pytest.fixture
def crash(start, attach_with_shim, breakpoints, tmp_path):
    """crash(ending) gives the tracer of a target that has died, and the crash stack's frames."""

    def crash(ending, **settings):
        flags = ("-no-pie",)  # The report then gives the addresses that the process had.
        target = start("doomed", ending, "wait", flags=flags, preexec_fn=forbid_core_dumps)
        tracer = attach_with_shim(target, breakpoints, **settings)
        target.send("go")
        assert tracer.wait() == TARGET_KILLED, tracer.stderr
        [process] = json.loads((tmp_path / "heap.json").read_text())["processes"]
        assert process["ending"]["signal"] in (signal.SIGSEGV, signal.SIGABRT)
        return tracer, process["crash"]["stack"]

    return crash


def stock_stacks(tracer):
    lines = [line for line in tracer.stderr.splitlines() if line.startswith(STOCK_STACK)]
    return [[int(pc, 16) for pc in line.removeprefix(STOCK_STACK).split()] for line in lines]


def load_address(target):
    return int(Path(f"/proc/{target.pid}/maps").read_text().partition("-")[0], 16)


def pcs_of(sample, bias, program, interrupted=()):
    """A profile has each return address minus one, but an interrupted pc as it is. It shows the
    program's own addresses without the load bias."""
    return [
        frame.address
        + (bias if frame.mapping.file.endswith(program) else 0)
        + (frame.function not in interrupted)
        for frame in sample.stack
        if not frame.inlined
    ]


@pytest.mark.parametrize("flags", ORDINARY, ids=lambda flags: "".join(flags) or "default")
def test_stacks_equal_those_of_the_stock_accessors(start, attach_with_shim, flags):
    """The stock accessors can see only trap samples, so those are the reference for both kinds.
    With fast breakpoints, the first sample of a thread parks and the later ones are copies."""
    target = start("call_chain", flags=flags)
    bias = 0 if "-no-pie" in flags else load_address(target)
    reference = None
    for kind in ["trap", "fast"]:
        tracer = attach_with_shim(target, kind)
        target.work()
        ours = [pcs_of(sample, bias, "call_chain") for sample in tracer.finish().samples]
        reference = reference or stock_stacks(tracer)
        assert len(reference) == 2 and min(map(len, reference)) >= 4
        assert sorted(ours) == sorted(reference)


def test_stack_through_a_signal_frame_equals_that_of_the_stock_accessors(start, attach_with_shim):
    target = start("handler_allocates")
    tracer = attach_with_shim(target, "trap")
    target.work("own")
    [sample] = tracer.finish().samples
    ours = pcs_of(sample, load_address(target), "handler_allocates", ["fault_at_entry"])
    assert "fault_at_entry" in sample.functions
    assert [ours] == stock_stacks(tracer)


@pytest.mark.parametrize("ending", ["segv", "abort", "thread"])
def test_crash_stack_equals_that_of_the_stock_accessors(crash, ending):
    tracer, frames = crash(ending)
    addresses = dict.fromkeys(int(frame["address"], 16) for frame in frames)  # Once if inlined.
    faulting, *callers = addresses
    assert len(callers) >= 3
    assert [faulting, *(address + 1 for address in callers)] in stock_stacks(tracer)


@each_accessor
def test_trap_samples_need_libunwind_ptrace(start, attach_with_shim, accessor):
    target = start("call_chain")
    tracer = attach_with_shim(target, "trap", UPT_BREAK=accessor)
    target.work()
    samples = tracer.finish().samples
    assert sum(sample.values["alloc_objects"] for sample in samples) == 2
    for sample in samples:
        assert sample.functions[-1] == "[truncated]" and "main" not in sample.functions


def test_thread_that_is_killed_during_the_walk_leaves_no_truncated_stack(start, attach_with_shim):
    """The sample is dropped; or it is whole, if the thread reached its exit stop in time."""
    target = start("call_chain")
    tracer = attach_with_shim(target, "trap", UPT_BREAK="kill")
    target.send("go")
    assert tracer.wait() == TARGET_KILLED, tracer.stderr
    assert "unwind information" not in tracer.stderr
    for sample in pprof.read(tracer.output).samples:
        assert sample.functions[-1] == "_start"


@each_accessor
def test_crash_stacks_need_libunwind_ptrace(crash, accessor):
    _, frames = crash("segv", UPT_BREAK=accessor)
    functions = [frame["function"] for frame in frames]
    assert functions == (["fault", "[truncated]"] if accessor == "memory" else ["[truncated]"])


@each_accessor
def test_copies_and_parked_threads_do_without_it(start, attach_with_shim, accessor):
    target = start("call_chain")
    tracer = attach_with_shim(target, "fast", UPT_BREAK=accessor)
    target.work()
    assert [sample.functions[-1] for sample in tracer.finish().samples] == ["_start"] * 2
