"""The summary's sites lead out of the program's own allocator, to a line that one can act on."""

import json
import re
import subprocess

import pytest

from harness.programs import FLAGS, SOURCES

SOURCE = SOURCES / "own_wrappers.c"

pytestmark = pytest.mark.only_fast


def line_of(function):
    """The function with its marked line, as sites() gives them."""
    line = SOURCE.read_text().partition(f"/* line of {function} */")[0].count("\n") + 1
    return f"{function} ({SOURCE.name}:{line})"


def sites(tracer):
    """The texts in the summary's table, without the files' folders."""
    heading, rows = re.search(r"^(.*)call site\n((?: +\d.+\n)+)", tracer.stderr, re.M).groups()
    return [re.sub(r"\(/\S*/", "(", row[len(heading):]) for row in rows.splitlines()]


def functions(site):
    return [call.split(" (")[0] for call in site.split(" < ")]


@pytest.fixture
def run(tool, tmp_path):
    """run(target, line, *options) profiles one round with the default options."""

    def run(target, line, *options):
        output = tmp_path / "heap.pb.gz"
        tracer = tool("-p", target.pid, "-o", output, *options, output=output)
        tracer.wait_until_armed()
        target.work(line)
        tracer.finish()
        return tracer

    return run


def test_site_goes_on_to_the_caller_of_the_programs_allocator(start, run):
    first, second = sorted(sites(run(start("own_wrappers"), "named")))
    assert functions(first) == ["get_from_system", "context_alloc", "open_session"]
    assert first.endswith(line_of("open_session"))
    assert second.endswith(line_of("parse_query"))


def test_site_with_no_name_goes_on_to_a_caller_that_has_one(start, run):
    first, second = sorted(sites(run(start("own_wrappers", flags=("-s", "-rdynamic")), "named")))
    assert re.fullmatch(r"own_wrappers\+0x\w+ < context_alloc < open_session \(\w+\)", first)
    assert functions(second)[-1] == "parse_query"


def test_program_with_no_names_keeps_its_sites_apart(start, run):
    found = sites(run(start("own_wrappers", flags=("-s",)), "shared"))
    assert len(found) == 4
    assert not any("libc" in site for site in found)


def test_function_that_serves_many_callers_and_sizes_is_split_and_a_constructor_is_not(start, run):
    assert sorted(map(functions, sites(run(start("own_wrappers"), "shared")))) == [
        ["make_node"],
        ["obtain", "first_user"],
        ["obtain", "second_user"],
        ["obtain", "third_user"],
    ]


def top_stacks(report, type="alloc_space"):
    stacks = json.loads(report.read_text())["top_stacks"]
    return [(each["stack"][0]["function"], each["values"][type]) for each in stacks]


def test_stacks_that_print_alike_are_listed_once(start, run, tmp_path):
    tracer = run(start("own_wrappers"), "alike", "-r", 1, "-o", "txt:-", "-o", "heap.json")
    assert len(tracer.profile().samples_at("repeated")) == 27
    assert top_stacks(tmp_path / "heap.json") == [("repeated", 27_000), ("single", 500)]
    listed = re.findall(r"^(.*) in blocks of .*\n +(\w+)", tracer.stdout.decode(), re.M)
    assert listed == [("26.4 KiB", "repeated"), ("500 B", "single")]


def test_stack_of_several_threads_is_listed_once_and_pthread_create_skipped(start, run, tmp_path):
    tracer = run(start("own_wrappers"), "threads", "-r", 1, "-o", "heap.json")
    stacks = top_stacks(tmp_path / "heap.json")
    assert stacks[0] == ("repeated", 54_000)
    assert {function for function, _ in stacks[1:]} == {"run_thread"}
    assert line_of("run_thread") in sites(tracer)


@pytest.mark.parametrize("breakpoints", ["fast", "trap"])
@pytest.mark.parametrize("flags", ["-O2", "-O0", "-static"])
def test_musls_functions_lead_to_their_callers(spawn, attach, tmp_path, flags):
    """musl has no unwind tables. With -O0 the callers need the frame pointer that it saved."""
    subprocess.run(["musl-gcc", *FLAGS, flags, SOURCE, "-o", tmp_path / "musl"], check=True)
    target = spawn(tmp_path / "musl")
    target.expect("ready")
    tracer = attach(target)
    target.work("libc")
    profile = tracer.finish()
    for caller, callee in ("copy_name", "strdup"), ("format_name", "asprintf"):
        [sample] = profile.through(caller)
        at = sample.functions.index(caller)
        assert sample.functions[at - 1:at + 2] == [callee, caller, "main"]
    assert {line_of(name) for name in ("copy_name", "format_name", "read_name")} <= set(
        sites(tracer)
    )
    assert all("main" in sample.functions for sample in profile.samples)


@pytest.mark.parametrize("compiler", ["cc", "musl-gcc"])
def test_threads_stack_belongs_to_the_line_that_created_the_thread(spawn, run, tmp_path, compiler):
    subprocess.run([compiler, *FLAGS, SOURCE, "-o", tmp_path / "program"], check=True)
    target = spawn(tmp_path / "program")
    target.expect("ready")
    run(target, "stack", "--type", "resident_space", "-o", "heap.json")
    function, size = top_stacks(tmp_path / "heap.json", "resident_space")[0]
    assert function == "leave_thread"
    assert size >= 1 << 20


@pytest.mark.parametrize("flags", ["-Copt-level=0", "-Copt-level=1"])
def test_rusts_library_is_looked_through_by_its_v0_names(spawn, attach, tmp_path, flags):
    """Without debug information, only a symbol tells that `<[u8]>::repeat` is the library's."""
    command = ["rustc", flags, "-Csymbol-mangling-version=v0", SOURCES / "rust_cache.rs"]
    subprocess.run(command, cwd=tmp_path, check=True)
    target = spawn(tmp_path / "rust_cache")
    target.expect("ready")
    tracer = attach(target)
    target.work()
    tracer.finish()
    assert ["<rust_cache::Cache>::remember"] in map(functions, sites(tracer))
    assert not any("repeat" in site or "alloc::" in site for site in sites(tracer))
