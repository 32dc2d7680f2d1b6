"""A program that dies of its own bug gets glibc's message, and the block that is to blame."""

import json
import os
import re
import signal

import pytest

from harness.cpu import PAGE
from harness.glibcs import debian_glibc, old_glibc
from harness.go_tool import go
from harness.programs import SOURCES
from harness.unharmed import forbid_core_dumps

SMALL, MEDIUM, LARGE = 1000, 100000, 1 << 20
# A block of at least so many bytes is always sampled, and one of 8 bytes almost never.
SAMPLED = {SMALL: "1000", MEDIUM: "100000", LARGE: "100000"}

# For each bug of heap_errors.c: its name, the block's size, the offset in it, and the function that
# freed it, if any.
BLOCKS = {
    "twice_small": ("double free", SMALL, 0, "release"),
    "twice_medium": ("double free", MEDIUM, 0, "release"),
    "twice_large": ("double free", LARGE, 0, "release"),
    "twice_at_one_site": ("double free", SMALL, 0, "release"),
    "twice_by_threads": ("double free", MEDIUM, 0, "release"),
    "resize_freed": ("use after free", LARGE, 0, "release"),
    "use_freed": ("use after free", LARGE, 16, "release"),
    "use_resized": ("use after free", LARGE, LARGE // 2, "shrink"),
    "use_successor": ("use after free", LARGE, 16, "release"),
    "write_past_large": ("heap buffer overflow", LARGE, LARGE + PAGE - 16, None),
    "write_past_medium": (None, MEDIUM, 0, None),
    "free_inside": ("invalid free", MEDIUM, 32, None),
}


@pytest.fixture
def die(build, launch):
    """die(*arguments) runs heap_errors.c, and returns the JSON of its crash and the summary."""

    def die(*arguments, rate="1", program="heap_errors", flags=(), **popen_options):
        command = [build(program, *flags), *arguments]
        options = ["-r", rate]
        tracer = launch(*command, options=options, preexec_fn=forbid_core_dumps, **popen_options)
        assert tracer.wait() > 128, tracer.stderr
        return tracer.report()["processes"][0]["crash"], tracer.stderr

    return die


def crash_in(directory):
    return json.loads((directory / "heap.json").read_text())["processes"][0]["crash"]


def functions(stack):
    return [frame["function"] for frame in stack or []]


def assert_blames(crash, bug, has_freeing_stack=True):
    name, size, offset, freer = BLOCKS[bug]
    block = crash["block"]
    assert block, crash["explanation"]
    assert (crash["bug"], block["size"], block["offset"]) == (name, size, offset)
    assert block["freed"] == bool(freer)
    assert int(block["address"], 16) + offset == int(crash["pointer"] or crash["fault_address"], 16)
    assert functions(crash["allocating_stack"])[0] == "make"
    assert functions(crash["freeing_stack"])[:1] == ([freer] if freer and has_freeing_stack else [])


def assert_blames_nothing(crash):
    assert not (crash["block"] or crash["allocating_stack"] or crash["freeing_stack"]), crash


@pytest.mark.parametrize("bug", BLOCKS)
def test_exact_run_gives_the_stacks_that_allocated_and_freed_the_block(die, bug):
    crash, _ = die(bug)
    assert_blames(crash, bug)
    assert bug in functions(crash["allocating_stack"])
    caller = "release_in_thread" if bug == "twice_by_threads" else bug
    assert not crash["freeing_stack"] or caller in functions(crash["freeing_stack"])
    assert "-r 1" not in crash["explanation"]


@pytest.mark.parametrize("bug", BLOCKS)
def test_sampled_run_gives_the_stack_that_allocated_the_block(die, bug):
    crash, _ = die(bug, "busy", rate=SAMPLED[BLOCKS[bug][1]])
    assert_blames(crash, bug, has_freeing_stack=False)
    assert ("-r 1 would tell what freed it" in crash["explanation"]) == crash["block"]["freed"]


@pytest.mark.only_fast
@pytest.mark.parametrize("bug", ["twice_small", "use_freed", "free_inside"])
def test_default_options_give_the_block(build, tool, tmp_path, bug):
    tracer = tool("-o", "heap.json", "--", build("heap_errors"), bug, preexec_fn=forbid_core_dumps)
    tracer.wait()
    assert_blames(crash_in(tmp_path), bug, has_freeing_stack=False)


def test_attached_run_gives_the_block(start, attach, tmp_path):
    target = start("heap_errors", "twice_small", "wait", preexec_fn=forbid_core_dumps)
    tracer = attach(target, "-o", "heap.json")
    target.send()
    tracer.wait()
    assert_blames(crash_in(tmp_path), "twice_small")


@pytest.mark.only_fast
def test_summary_has_the_message_the_block_and_both_stacks(die):
    _, summary = die("twice_small")
    assert re.search(r"\S.*free\(\): double free detected in tcache", summary)
    assert "is the start of a block of 1000 B that was already freed" in summary
    assert re.search(r"\n +make \(", summary) and re.search(r"\n +release \(", summary)


@pytest.mark.parametrize("flags", [(), ("-DOWN_DELETE",)], ids=["libstdc++", "own"])
@pytest.mark.parametrize("rate", ["1", SAMPLED[SMALL]])
def test_double_delete(die, flags, rate):
    crash, _ = die(program="deletes_twice", flags=flags, rate=rate)
    assert (crash["bug"], crash["block"]["size"]) == ("double free", SMALL)
    assert "make" in functions(crash["allocating_stack"])
    assert ("release" in functions(crash["freeing_stack"])) == (rate == "1")


@pytest.mark.only_fast
@pytest.mark.parametrize("rate", ["1", SAMPLED[SMALL]])
@pytest.mark.parametrize(
    "bug, manner", [("twice_small", "handler"), ("use_freed", "handler"), ("use_freed", "aborts")]
)
def test_crash_handler_does_not_hide_the_block(die, bug, manner, rate):
    assert_blames(die(bug, manner, rate=rate)[0], bug, has_freeing_stack=rate == "1")


def assert_is_a_crash(tracer, status, bug):
    assert tracer.wait() == status, tracer.stderr
    process = tracer.report()["processes"][0]
    assert_blames(process["crash"], bug)
    assert (process["incident"]["kind"], process["incident"]["failure"]) == ("crash", True)
    assert BLOCKS[bug][0] in tracer.stderr.split("What failed:")[1]
    return process


@pytest.mark.parametrize("bug", ["twice_small", "use_freed"])
def test_crash_handler_that_exits_does_not_hide_the_crash(build, launch, bug):
    assert_is_a_crash(launch(build("heap_errors"), bug, "exits", options=["-r", "1"]), 1, bug)


@pytest.fixture(scope="module")
def cgo_errors(tmp_path_factory):
    program = tmp_path_factory.mktemp("cgo") / "cgo_errors"
    go("build", "-o", program, SOURCES / "cgo_errors.go")
    return program


@pytest.mark.parametrize("bug", ["twice_small", "use_freed"])
def test_crash_in_the_c_code_of_a_go_program(cgo_errors, launch, bug):
    process = assert_is_a_crash(launch(cgo_errors, bug, options=["-r", "1"]), 2, bug)
    assert process["incident"]["frame"]["function"] in ("release", bug)
    assert "main.main" in functions(process["crash"]["stack"])


def test_fault_that_go_recovers_from_is_no_crash(cgo_errors, launch):
    tracer = launch(cgo_errors, "recover")
    assert tracer.wait() == 2
    assert not tracer.report()["processes"][0]["incident"]


@pytest.mark.parametrize("rate", ["1", "auto"])
def test_no_rerun_is_advised_if_every_block_had_a_sample(die, rate):
    assert "-r 1" not in die("wild", rate=rate)[0]["explanation"]


@pytest.mark.only_fast
@pytest.mark.parametrize("rate", ["1", "auto"])
@pytest.mark.parametrize("glibc", ["static", "2.17", "sid"])
def test_other_glibcs(die, glibc, rate):
    flags = {"static": lambda: ("-static",), "sid": lambda: debian_glibc("sid")}.get(
        glibc, lambda: (*old_glibc(glibc), "-ldl")
    )()
    crash, _ = die("twice_medium", flags=flags, rate=rate)
    assert "double free" in crash["abort_message"]
    assert_blames(crash, "twice_medium", has_freeing_stack=rate == "1")


@pytest.mark.only_fast
@pytest.mark.parametrize(
    "bug, message",
    [
        ("free_inside", r"free\(\): invalid size"),
        ("assertion", r"heap_errors: .*heap_errors.c:\d+: assertion: Assertion `.*' failed\."),
        ("fortified", r"\*\*\* buffer overflow detected \*\*\*: terminated"),
    ],
)
def test_abort_message(die, bug, message):
    assert re.fullmatch(message, die(bug, rate="auto")[0]["abort_message"])


def test_plain_abort_has_no_details(die):
    crash, _ = die("plain_abort")
    assert not (crash["abort_message"] or crash["explanation"] or crash["function"])


def test_null_pointer_has_no_block(die):
    crash, _ = die("null_member", rate="auto")
    assert_blames_nothing(crash)
    assert crash["bug"] == "null pointer dereference" and "-r 1" not in crash["explanation"]


@pytest.mark.parametrize("rate", ["1", SAMPLED[MEDIUM]])
@pytest.mark.parametrize("bug", ["wild", "free_global", "use_mapping"])
def test_address_outside_the_heap_has_no_block(die, bug, rate):
    crash, _ = die(bug, rate=rate)
    assert_blames_nothing(crash)
    assert ("-r 1" in crash["explanation"]) == (rate != "1")


def test_stack_overflow_is_not_blamed_on_the_block_below_the_stack(die):
    crash, _ = die("overflow_stack")
    assert "recurse" in functions(crash["stack"])
    assert_blames_nothing(crash)


@pytest.mark.parametrize("bug", ["twice_successor", "damaged_successor"])
def test_block_at_a_freed_ones_address_is_another_block(die, bug):
    crash, _ = die(bug)
    assert (crash["block"]["size"], crash["block"]["freed"]) == (8, bug == "twice_successor")
    assert functions(crash["allocating_stack"])[0] == "make"

    crash, _ = die(bug, rate=SAMPLED[MEDIUM])
    assert "make_other" not in functions(crash["allocating_stack"])
    assert crash["block"] or "-r 1 may tell" in crash["explanation"]


@pytest.mark.only_fast
def test_only_the_latest_frees_are_kept(die):
    crash, _ = die("twice_long_apart")
    assert_blames_nothing(crash)
    assert crash["pointer"] and "lately freed" in crash["explanation"]


@pytest.mark.only_fast
@pytest.mark.parametrize(
    "bug, like", [("twice_then_flood", "twice_small"), ("use_freed_after_flood", "use_freed")]
)
def test_flood_of_small_frees_does_not_push_out_the_block(die, bug, like):
    assert_blames(die(bug)[0], like)


def test_freeing_stack_outlasts_its_library(build, die):
    plugin = build("releasing_plugin", "-shared", "-fPIC")
    crash, _ = die("use_freed_by_library", env=os.environ | {"PLUGIN": str(plugin)})
    assert functions(crash["freeing_stack"])[:2] == ["plugin_release", "use_freed_by_library"]


@pytest.mark.only_fast
@pytest.mark.parametrize("killed, rate", [("auto", "1"), ("1", "auto")])
def test_gate_of_a_killed_run_serves_another_rate(start, attach, tmp_path, killed, rate):
    target = start("heap_errors", "twice_small", "wait", preexec_fn=forbid_core_dumps)
    attach(target, rate=killed).stop(signal.SIGKILL)
    tracer = attach(target, "-o", "heap.json", rate=rate)
    target.send()
    tracer.wait()
    assert_blames(crash_in(tmp_path), "twice_small", has_freeing_stack=rate == "1")
