"""However a process ends, the report says how, and which code held the memory."""

import json
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import cgroups, pprof, procfs
from harness.cpu import CPU
from harness.sources import place_of
from harness.unharmed import assert_says, forbid_core_dumps
from harness.waiting import wait_until

TARGET_KILLED = 4
MIB = 1 << 20
# For each ending of doomed.c: the signal, the innermost function of doomed.c on the stack, and a
# prefix of the fault address.
CRASHES = {
    "segv": (signal.SIGSEGV, "fault", "0x18"),
    "thread": (signal.SIGSEGV, "fault", "0x18"),
    "handled": (signal.SIGSEGV, "report_and_die", "0x18"),
    "null": (signal.SIGSEGV, "call_null", "0x0"),
    "overflow": (signal.SIGSEGV, "overflow", CPU.stack_prefix),
    "converted": (signal.SIGABRT, "abort_on_fault", "0x18"),
    "abort": (signal.SIGABRT, "end", None),
}

needs_cgroup = pytest.mark.needs_root("create a memory cgroup")


@pytest.fixture(params=["launch", "attach"])
def mode(request):
    return request.param


@pytest.fixture
def profile_death(mode, build, spawn, attach, launch, tmp_path):
    """profile_death(ending) profiles doomed.c until it ends in that way. It returns the tracer and
    the process's entry in the JSON report."""

    def profile_death(ending, *options, wrapper=()):
        command = [*wrapper, build("doomed"), ending]
        if mode == "launch":
            tracer = launch(*command, options=options, preexec_fn=forbid_core_dumps)
        else:
            target = spawn(*command, "wait", preexec_fn=forbid_core_dumps)
            target.expect("ready")
            tracer = attach(target, "-o", "heap.json", *options)
            target.send()
        tracer.wait()
        by_leaf = pprof.read(tracer.output).by_leaf()
        assert max(by_leaf, key=lambda leaf: by_leaf[leaf].inuse_space) == "leak"
        assert by_leaf["leak"].inuse_space >= MIB
        assert re.search(r"call site\n.* leak \(", tracer.stderr)
        return tracer, json.loads((tmp_path / "heap.json").read_text())["processes"][0]

    return profile_death


def status_for(number, mode):
    return 128 + number if mode == "launch" else TARGET_KILLED


@pytest.mark.parametrize("ending", CRASHES)
def test_fatal_signal_gives_the_stack_and_the_fault_address(profile_death, mode, ending):
    number, function, address = CRASHES[ending]
    tracer, process = profile_death(ending)
    assert (tracer.status, process["ending"]["signal"]) == (status_for(number, mode), number)
    crash = process["crash"]
    own = [each["function"] for each in crash["stack"] if (each["file"] or "").endswith("doomed.c")]
    assert own[0] == function
    assert ending != "handled" or own[1] == "fault"
    assert (crash["thread"] != process["pid"]) == (ending == "thread")
    assert crash["fault_address"].startswith(address) if address else not crash["fault_address"]
    assert re.search(rf"{number.name}\b.* was in:\n(    .*\n)*    {function} \(", tracer.stderr)


@pytest.mark.parametrize("ending", [*CRASHES, "hidden", "logged"])
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["shared", "static"])
@pytest.mark.only_fast
def test_verdict_names_the_first_frame_of_the_program_itself(build, launch, ending, flags):
    """It looks past libc, and past a crash handler."""
    others = {"null": "call_null", "overflow": "overflow", "abort": "end", "logged": "end"}
    function = others.get(ending, "fault")
    tracer = launch(build("doomed", *flags), ending, preexec_fn=forbid_core_dumps)
    tracer.wait()
    incident = tracer.report()["processes"][0]["incident"]
    assert (incident["kind"], incident["frame"]["function"]) == ("crash", function)
    assert re.search(rf"What failed:\n  \d+ \(doomed {ending}\) .* in {function} \(", tracer.stderr)


def test_summary_folds_the_recursion_of_a_stack_overflow(build, launch):
    tracer = launch(build("doomed"), "overflow", preexec_fn=forbid_core_dumps)
    tracer.wait()
    assert re.search(r"overflow \(.*\n    \(and the same call \d{3} more times\)", tracer.stderr)
    assert tracer.stderr.count("    overflow (") < 5


def test_crash_gives_the_other_threads(build, launch):
    tracer = launch(build("failing_test"), "abort", preexec_fn=forbid_core_dumps)
    assert tracer.wait() == 128 + signal.SIGABRT
    assert len(tracer.report()["processes"][0]["threads"]) == 3
    crashed, others = tracer.stderr.split("Its other threads:")
    assert place_of("abort") in crashed
    assert_says(others, place_of("credit"), place_of("audit"))


def test_crash_handler_that_exits_does_not_hide_the_fault(profile_death):
    tracer, process = profile_death("hidden")
    assert process["ending"]["exit_status"] == signal.SIGSEGV
    assert re.search(r"on a fault at address 0x18.*\n(    .*\n)*    fault \(", tracer.stderr)


def test_exit_without_clean_up_keeps_the_status(profile_death, mode):
    tracer, process = profile_death("_exit")
    assert tracer.status == (7 if mode == "launch" else 0)
    assert (process["ending"]["exit_status"], process["crash"]) == (7, None)


@needs_cgroup
def test_sigkill_is_not_blamed_on_the_oom_killer(profile_death, mode):
    with cgroups.memory_limit(200) as wrapper:
        tracer, process = profile_death("kill", wrapper=wrapper)
    assert tracer.status == status_for(signal.SIGKILL, mode)
    assert (process["ending"]["oom_kill"], process["crash"]) == (False, None)


@needs_cgroup
def test_oom_kill_is_confirmed_and_announced_beforehand(profile_death, mode):
    with cgroups.memory_limit(100) as wrapper:
        tracer, process = profile_death("oom", wrapper=wrapper)
    assert tracer.status == status_for(signal.SIGKILL, mode)
    assert process["ending"]["oom_kill"]
    assert 85 * MIB < process["totals"]["inuse_space"]["value"] < 100 * MIB
    assert_says(tracer.stderr, "from the OOM killer", "of 100 MiB; the largest stacks so far")


@needs_cgroup
def test_log_names_the_leak_before_the_tracer_is_killed_with_its_target(build, launch):
    """The OOM killer picks only the largest process, so the test kills the whole group itself, as a
    container runtime would."""
    with cgroups.memory_limit(600) as wrapper:
        tracer = launch(build("doomed"), "oom", wrapper=wrapper)
        pid = tracer.command_pid()
        wait_until(lambda: procfs.kibibytes(pid, "RssAnon") > 400 * 1024, "it has grown")
        tracer.wait_for_message("    leak (")
        tracer.kill_group()
        assert tracer.wait() == -signal.SIGKILL
    assert "Profiled" not in tracer.stderr and "OOM" not in tracer.stderr


def test_rss_threshold_writes_the_outputs_while_the_target_runs(start, attach, tmp_path):
    target = start("loads")
    tracer = attach(target, "--dump-above", "20M", "-o", "-")
    target.work("malloc 30")
    tracer.wait_for_message("Wrote")
    assert pprof.read(tracer.output).at("leak").inuse_space == 30 * MIB
    assert_says(tracer.stderr, "its RSS has reached", "30 MiB in")
    assert tracer.stdout == b""
    target.work("malloc 1")
    assert tracer.finish().at("leak").inuse_space == 31 * MIB


def test_core_dump_and_own_crash_handler_work_as_before(build, launch, spawn, tmp_path):
    def allow_core_dumps():
        _, most = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    def take_cores():
        cores = list(tmp_path.glob("core*"))
        sizes = [core.stat().st_size for core in cores]
        for core in cores:
            core.unlink()
        return sizes

    command = [build("doomed"), "handled"]
    assert spawn(*command, preexec_fn=allow_core_dumps).wait() == -signal.SIGSEGV
    alone = take_cores()
    tracer = launch(*command, preexec_fn=allow_core_dumps)
    assert tracer.lines.line() == "own handler"
    assert tracer.wait() == 128 + signal.SIGSEGV
    assert take_cores() == pytest.approx(alone, abs=4 * MIB)  # Patched code is dumped too.
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() == "core":
        assert alone and "dumped core" in tracer.stderr
