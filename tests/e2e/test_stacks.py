"""Stacks are complete and correct in code that has no frame pointers."""

import pytest

from harness.cpu import CPU

MAX_FRAMES = 256
INNER_FRAMES = 191
MAX_WALKED_FRAMES = 16384


def functions_up_to_main(sample):
    """The functions from the leaf to main(). Also asserts that the stack ends at _start."""
    assert sample.functions[-1] == "_start"
    return sample.functions[: sample.functions.index("main") + 1]


@pytest.mark.parametrize(
    "flags",
    [(), ("-O0",), ("-no-pie",), ("-static",), ("-static-pie",), ("-Wl,--no-eh-frame-hdr",)],
    ids=lambda flags: "".join(flags) or "default",
)
def test_stack_runs_from_the_allocators_caller_to_the_entry(start, record, flags):
    [sample] = record(start("call_chain", flags=flags)).samples_at("leaf")
    assert functions_up_to_main(sample) == ["leaf", "middle", "outer", "main"]


def test_stack_of_a_later_thread_ends_in_the_c_library(start, record):
    [sample] = record(start("late_threads")).samples_at("grandchild")
    callers = sample.stack[1:]
    assert callers
    assert all(frame.mapping and "libc.so" in frame.mapping.file for frame in callers)


@pytest.fixture(params=[(), (CPU.branch_protection,)], ids=["plain", "protected"])
def protection(request):
    """On aarch64, branch protection signs the return addresses on the stack."""
    return request.param


@pytest.fixture(params=[(), ("alternate",)], ids=["same_stack", "alternate_stack"])
def handler_target(request, start, protection):
    return start("handler_allocates", *request.param, flags=protection)


def test_stack_passes_through_a_signal_frame(handler_target, record):
    [sample] = record(handler_target, "own").samples
    handler, _trampoline, *interrupted = functions_up_to_main(sample)
    assert handler == "handler"
    assert interrupted == ["fault_at_entry", "main"]


def test_cxx_stack_passes_through_a_catch_and_a_signal_frame(start, attach, protection):
    target = start("handler_news", flags=protection)
    tracer = attach(target)
    for _ in range(5):
        target.work()
    [sample] = tracer.finish().through("shop::on_signal")
    assert sample.values["inuse_space"] == 5 * 100
    functions = functions_up_to_main(sample)
    _handler, _trampoline, *interrupted = functions[functions.index("shop::on_signal"):]
    assert interrupted == ["shop::Till::open", "shop::retry", "main"]


def test_stack_passes_through_the_vdso(handler_target, record):
    [sample] = record(handler_target, "vdso").samples
    handler, _trampoline, interrupted, *_ = sample.stack
    assert handler.function == "handler"
    assert interrupted.mapping.file == "[vdso]"
    assert functions_up_to_main(sample)[-2:] == ["fault_in_vdso", "main"]


def test_stack_is_whole_up_to_256_frames_and_omits_its_middle_beyond(start, record):
    target = start("recursion")

    def functions_at(depth):
        """Inlined frames share an address with their caller, and do not count."""
        [sample] = record(target, depth).samples
        return [frame.function for frame in sample.stack if not frame.inlined]

    _, *root = functions_at(1)
    deepest_whole = MAX_FRAMES - len(root)
    assert functions_at(deepest_whole) == ["descend"] * deepest_whole + root

    both_ends = ["descend"] * deepest_whole + root
    both_ends[INNER_FRAMES] = "[frames omitted]"
    for depth in deepest_whole + 1, 300, 10_000, MAX_WALKED_FRAMES - len(root):
        assert functions_at(depth) == both_ends


def test_deep_stacks_of_one_recursion_are_one_stack(start, attach):
    """With fast breakpoints, all but the first are unwound from copies."""
    target = start("recursion")
    tracer = attach(target)
    for depth in 1000, 900, 800:
        target.work(depth)
    [sample] = tracer.finish().samples
    assert sample.values["inuse_space"] == 300
    assert sample.functions[-1] == "_start"


def test_stack_that_is_too_deep_to_walk_keeps_its_innermost_frames_and_its_bytes(start, record):
    [sample] = record(start("recursion"), MAX_WALKED_FRAMES).samples
    assert sample.functions == ["descend"] * MAX_FRAMES + ["[truncated]"]
    assert sample.values["inuse_space"] == 100


@pytest.mark.only_fast
def test_flood_of_deep_stacks_is_walked_only_in_part_and_keeps_its_bytes(start, attach):
    target = start("recursion")
    tracer = attach(target)
    target.send("\n".join(["10000"] * 500))
    for _ in range(500):
        target.expect("done")
    profile = tracer.finish()
    assert {sample.functions[-1] for sample in profile.samples} == {"_start", "[truncated]"}
    assert profile.at("descend").inuse_space == 500 * 100


def test_libraries_loaded_and_unloaded_during_the_run_keep_their_own_frames(start, attach, build):
    """The loader maps the second library where the first one was."""
    sites = ["first_site", "site_of_the_second_plugin"]
    plugins = {site: build("plugin", "-shared", "-fPIC", f"-DSITE={site}") for site in sites}
    target = start("plugin_host")
    tracer = attach(target)
    for plugin in plugins.values():
        target.work(plugin)
    profile = tracer.finish()
    for site, plugin in plugins.items():
        [sample] = profile.samples_at(site)
        assert functions_up_to_main(sample) == [site, "plugin_run", "main"]
        assert sample.stack[0].mapping.file == str(plugin)
