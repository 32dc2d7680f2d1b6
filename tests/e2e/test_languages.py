"""C++, Rust, Go and generated code get readable names, and the user's own function on top."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import cpu
from harness.go_tool import go, go_pprof
from harness.programs import SOURCES
from harness.unharmed import assert_says, complete_percent

CGO = SOURCES / "cgo_cache.go"
CGO_FLAGS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "no dynamic symbols": ["-ldflags=-s -w -extldflags=-Wl,--no-export-dynamic"],
    "pie, stripped": ["-buildmode=pie", "-ldflags=-s -w"],
}


def assert_on_top(function, tracer):
    """Asserts that the function is the top call site, in the summary and in `pprof -top`."""
    assert function in re.search(r"call site\n(.*)", tracer.stderr)[1]
    assert function in re.search(r"cum%\n(.*)", go_pprof("-top", tracer.output))[1]


def run_rounds(target, attach, *options):
    tracer = attach(target, *options)
    for _ in range(3):
        target.work()
    return tracer, tracer.finish()


@pytest.mark.parametrize("flags", [("-O0",), ("-O2",), ("-O2", "-g0")], ids=" ".join)
def test_cpp_method_tops_the_profile(start, attach, flags):
    tracer, profile = run_rounds(start("containers", flags=flags), attach)
    assert_on_top("shop::Cache::remember", tracer)
    for sample in profile.through("shop::Cache::remember"):
        assert sample.functions[0] == "operator new"
        assert not any(name and name.startswith("_Z") for name in sample.functions)


@pytest.mark.parametrize("flags", ["-g", "-g -O", "-O", "-g -O -Csymbol-mangling-version=v0"])
@pytest.mark.not_in_guest("it has no rustc")
def test_rust_method_tops_the_profile(spawn, attach, tmp_path, flags):
    subprocess.run(["rustc", *flags.split(), SOURCES / "rust_cache.rs"], cwd=tmp_path, check=True)
    target = spawn(tmp_path / "rust_cache")
    target.expect("ready")
    tracer, _ = run_rounds(target, attach)
    assert_on_top("rust_cache::Cache>::remember" if "v0" in flags else "Cache::remember", tracer)
    assert complete_percent(tracer) == 100


@pytest.fixture(scope="module", params=CGO_FLAGS)
def cgo_program(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("cgo") / "cgo_cache"
    go("build", *CGO_FLAGS[request.param], "-o", program, CGO)
    return program


def test_cgo_stack_runs_from_c_through_to_the_go_callers(cgo_program, spawn, attach):
    target = spawn(cgo_program)
    target.expect("ready")
    tracer = attach(target)
    for _ in range(3):
        target.send()
        target.expect(str(8 * sum(range(1, 101))))
    profile = tracer.finish()

    [leak] = profile.through("main.remember")
    assert leak.values["inuse_space"] == 3 * 8 * 100_000
    callers = leak.stack[leak.functions.index("main.remember"):]
    assert [frame.function for frame in callers][1] == "main.work"
    assert callers[-1].function == "runtime.goexit"
    line = CGO.read_text().partition("// line of remember")[0].count("\n") + 1
    assert (Path(callers[0].file).name, callers[0].line) == (CGO.name, line)
    assert max(each.functions.count("main.descend") for each in profile.samples) == 100
    assert_on_top("main.remember", tracer)
    # On aarch64, Debian's Go leaves stale frame pointers in a stack that it has moved.
    assert complete_percent(tracer) >= (90 if cpu.NAME == "aarch64" else 99)


def test_pure_go_program_is_pointed_to_its_own_heap_profile(spawn, attach, tmp_path):
    source = tmp_path / "pure.go"
    source.write_text('package main\nimport "fmt"\nfunc main() { fmt.Println("up"); fmt.Scanln() }')
    go("build", "-o", tmp_path / "pure", source)
    target = spawn(tmp_path / "pure")
    target.expect("up")
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "Go program", "/debug/pprof/heap")


@pytest.mark.not_in_guest("it has no node")
def test_node_keeps_its_results_and_its_compiled_frames_get_names(spawn, attach, cleanup):
    target = spawn("node", "--perf-basic-prof", SOURCES / "buffers.js")
    cleanup.callback(Path(f"/tmp/perf-{target.pid}.map").unlink, missing_ok=True)
    target.expect("ready")
    target.send()
    alone = target.read_line()
    tracer = attach(target, rate="16K")
    target.send()
    target.expect(alone)
    profile = tracer.finish()
    names = {name for sample in profile.samples for name in sample.functions if name}
    assert any("hashBuffers" in name for name in names)
    assert complete_percent(tracer) >= 99
