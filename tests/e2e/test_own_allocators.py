"""--alloc, --free and --skip; and an allocator's own `new` when it fails."""

import os
import re
import subprocess

import pytest

from harness.go_tool import go, go_pprof
from harness.pprof import Values
from harness.programs import FLAGS, SOURCES
from harness.unharmed import assert_says, assert_unharmed, untouched


def run(start, attach, *options):
    target = start("resources")
    tracer = attach(target, *options)
    for _ in range(5):
        target.work()
    return tracer, tracer.finish()


def test_any_pair_of_functions_is_counted_and_null_is_failure(start, attach):
    tracer, profile = run(start, attach, "--alloc", "acquire:size=0", "--free", "release")
    assert profile.by_leaf() == {"acquire_or_die": Values(15, 0, 5, 0)}
    assert profile.default_sample_type == "inuse_objects"
    assert re.search(r"5 exact .* 15 exact +acquire_or_die", tracer.stderr)


def test_without_free_only_the_allocated_figures_are_reported(start, attach):
    tracer, profile = run(start, attach, "--alloc", "acquire:size=0")
    assert profile.sample_types == [("alloc_objects", "count"), ("alloc_space", "bytes")]
    assert profile.total().alloc_objects == 15
    assert "\n  in use" not in tracer.stderr and "lost" not in tracer.stderr


def test_skip_looks_through_a_wrapper_and_leaves_the_stack_whole(start, attach):
    tracer, profile = run(start, attach, "--alloc", "acquire:size=0", "--skip", "use.|.*_or_die")
    assert re.search(r"call site\n.* use \(", tracer.stderr)
    assert re.search(r"cum%\n +15 .* use\n", go_pprof("-top", tracer.output))
    assert profile.by_leaf().keys() == {"acquire_or_die"}


def test_function_that_reenters_from_its_own_call_site_counts_once(start, attach):
    target = start("reentrant_pool")
    code = target.code()
    tracer = attach(target, "--alloc", "pool_take")
    for _ in range(5):
        target.work()
    total = tracer.finish().total()
    assert (total.alloc_objects, total.alloc_space) == (5, 5 * 300)
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_function_of_a_program_that_is_larger_than_half_a_jump_is_hooked(start, attach):
    target = start("large_program")
    tracer = attach(target, "--alloc", "pool_take")
    target.work()
    assert tracer.finish().total().alloc_space == 100


def test_size_on_the_stack_needs_traps(start, attach, breakpoints):
    if breakpoints == "trap":
        assert run(start, attach, "--alloc", "wide:size=9")[1].total().alloc_space == 5 * 77
    else:
        tracer = attach(start("resources"), "--alloc", "wide:size=9", wait=False)
        assert tracer.wait() == 1
        assert_says(tracer.stderr, "cannot hook wide", "on the stack", "--breakpoints trap")


@pytest.mark.parametrize(
    "options, status, words",
    [
        ("--alloc aquire", 1, ["aquire", "nm"]),
        ("--alloc acquire --free relase", 1, ["relase"]),
        ("--alloc strlen:size=0", 1, ["strlen", "IFUNC"]),
        ("--free release", 2, ["needs --alloc"]),
        ("--alloc acquire:ptr=1", 2, ["NAME:size=N"]),
        ("--alloc acquire --free release:ptr=0", 2, ["NAME:ptr=N"]),
        ("--alloc Pool::take", 2, ["mangled"]),
        ("--alloc acquire --free acquire", 2, ["twice"]),
        ("--skip (", 2, ["regular expression"]),
    ],
)
def test_mistake_is_named_before_the_target_is_touched(start, tool, options, status, words):
    target = start("resources")
    with untouched(target):
        tracer = tool("-p", target.pid, *options.split())
        assert tracer.wait() == status
    assert_says(tracer.stderr, *words)


def test_entry_point_is_not_hooked(build, launch):
    """The gate would call _start, which would then take the gate's frame for argc and argv."""
    tracer = launch(build("doomed"), "return", options=["--alloc", "_start"])
    assert tracer.wait() == 0
    assert_says(tracer.stderr, "cannot hook _start", "entry point", "no function of --alloc")


def test_table_of_processes_shows_no_peak_without_free(build, launch):
    script = f"{build('doomed')} return; exit"
    tracer = launch("sh", "-c", script, options=["--alloc", "malloc:size=0"])
    assert tracer.wait() == 0
    assert re.search(r"pid +peak +command +ending\n +\d+ +-  ", tracer.stderr)


@pytest.mark.parametrize("library", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_new_that_fails_calls_its_handler_once_and_throws(start, record, library):
    target = start("new_fails", env=os.environ | {"LD_PRELOAD": library})
    target.work()
    code = target.code()
    assert record(target).total().inuse_space == 100
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_new_that_throws_cannot_be_named_with_fast_breakpoints(start, attach):
    target = start("new_fails")
    tracer = attach(target, "--alloc", "_Znwm", wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "may throw", "--breakpoints trap")
    target.work()


@pytest.mark.not_in_guest("it has no debug file for libc")
def test_skip_takes_the_name_of_a_file_for_its_nameless_frames(start, attach):
    target = start("rounds", flags=("-s",))
    tracer = attach(target, "--skip", "rounds")
    target.work()
    tracer.finish()
    assert re.search(r"call site\n.* __libc_start", tracer.stderr)


REFUSED_CALLS = {
    "_setjmp": "return twice",
    "__sigsetjmp": "return twice",
    "own_setjmp": "return twice",
    "vfork": "return twice",
    "clone": "another stack",
    "getcontext": "return twice",
    "swapcontext": "return twice",
    "dlopen": "on behalf of",
}


@pytest.mark.only_fast
@pytest.mark.parametrize("function", REFUSED_CALLS)
def test_function_that_the_gate_cannot_call_is_refused(start, attach, function):
    target = start("returns_twice")
    code = target.code()
    tracer = attach(target, "--alloc", f"{function}:size=0", wait=False)
    assert tracer.wait() == 1
    cause = REFUSED_CALLS[function]
    assert_says(tracer.stderr, f"cannot hook {function}", cause, "--breakpoints trap")
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_musls_functions_that_return_twice_are_refused_too(spawn, attach, tmp_path):
    program = tmp_path / "returns_twice"
    source = SOURCES / "returns_twice.c"
    subprocess.run(["musl-gcc", *FLAGS, source, "-o", program], check=True)
    target = spawn(program)
    target.expect("ready")
    for function in "setjmp", "sigsetjmp", "vfork", "clone":
        tracer = attach(target, "--dry-run", "--alloc", function, wait=False)
        assert tracer.wait() == 1
        assert_says(tracer.stderr, f"cannot hook {function}", "return twice")


def test_such_functions_are_harmless_as_frees_and_with_traps(start, attach, breakpoints):
    """The gate only jumps to a freeing function. A switch of stacks returns just once."""
    target = start("returns_twice")
    code = target.code()
    role = "--free={}" if breakpoints == "fast" else "--alloc={}:size=0"

    tracer = attach(target, "--alloc=own_switch:size=0", *map(role.format, REFUSED_CALLS))
    for _ in range(3):
        target.work()
    assert tracer.finish().at("switch_stacks").alloc_objects == 6
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_function_with_arguments_on_the_stack_is_refused_whichever_is_its_size(start, attach):
    tracer = attach(start("resources"), "--alloc", "wide:size=1", wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "cannot hook wide", "arguments on the stack", "--breakpoints trap")


@pytest.mark.only_fast
def test_go_function_is_refused_even_as_a_free(spawn, attach, tmp_path):
    go("build", "-o", tmp_path / "cgo_cache", SOURCES / "cgo_cache.go")
    target = spawn(tmp_path / "cgo_cache")
    target.expect("ready")
    tracer = attach(target, "--alloc", "malloc", "--free", "runtime.mallocgc", wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "cannot hook runtime.mallocgc", "Go function", "--breakpoints trap")
