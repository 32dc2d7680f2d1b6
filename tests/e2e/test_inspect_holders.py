"""`inspect` names the root that holds each container, in a process and in its core file."""

import gzip
import shutil
import subprocess

import pytest

from harness import cores, pprof
from harness.cgroups import memory_cgroup
from harness.go_tool import pprof_top
from harness.inspection import inspected
from harness.unharmed import assert_says
from harness.ways import split_by_build_id

ERROR = 0.01
COUNT = 10_000
CHUNK_OVERHEAD = 8
SECRET = b"hunter"
MEMBERS = ["g_server.users", "g_server.cache.pages"]


@pytest.fixture
def program(build, tmp_path):
    """A copy, which a test may strip."""
    (tmp_path / "bin").mkdir()
    shutil.copy(build("holders"), tmp_path / "bin")
    return tmp_path / "bin" / "holders"


@pytest.fixture
def filled(spawn, program):
    """filled() starts holders.cc. It returns the target, and the bytes that each root holds."""

    def filled():
        target = spawn(program)
        lines = (line.split(maxsplit=1) for line in iter(target.read_line, "ready"))
        return target, {name: int(size) for size, name in lines}

    return filled


@pytest.fixture(params=["process", "gcore", "kernel"])
def source(request, cleanup, tmp_path):
    """source(target) is the arguments that name the target, or a core file of it."""

    def source(target):
        if request.param == "process":
            return "-p", target.pid
        core = {"gcore": cores.by_gcore, "kernel": cores.by_kernel}[request.param](target, tmp_path)
        cleanup.callback(core.unlink)
        return "--core", core

    return source


def top_holders(heap, count):
    """With the chunks' headers, as glibc counts."""
    return {
        holder["root"]: holder["bytes"] + CHUNK_OVERHEAD * holder["objects"]
        for holder in heap["holders"][:count]
    }


def assert_holds(heap, truth):
    assert top_holders(heap, len(truth)) == pytest.approx(truth, rel=ERROR)


def test_each_container_is_credited_to_its_root(filled, source, tool):
    target, truth = filled()
    process = inspected(tool, *source(target), "--leaks")
    assert_holds(process["heap"], truth)
    assert (process["heap"]["leaks"]["objects"], process["memory"]["partial"]) == (0, False)


def test_stripped_program_has_one_offset_for_each_container(program, filled, source, tool):
    rows = map(str.split, subprocess.check_output(["nm", "-S", program], text=True).splitlines())
    variables = {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}
    subprocess.run(["strip", program], check=True)
    target, truth = filled()
    heap = inspected(tool, *source(target))["heap"]

    def variable_at(root):
        if not root.startswith("holders+0x"):
            return root
        offset = int(root.removeprefix("holders+"), 16)
        [name] = [name for name, (at, size) in variables.items() if 0 <= offset - at < size]
        return name.removesuffix("B5cxx11").lstrip("_Z0123456789")

    found = [(variable_at(root), size) for root, size in top_holders(heap, len(truth)).items()]
    expected = [
        (name.partition(".")[0], pytest.approx(size, rel=ERROR))
        for name, size in sorted(truth.items(), key=lambda item: -item[1])
    ]
    assert found == expected
    kinds = {kind["kind"]: kind["objects"] for kind in heap["holders"][0]["kinds"]}
    assert kinds["shop::Order"] == COUNT


def test_debug_file_gives_a_stripped_program_its_names(program, filled, source, tool):
    split_by_build_id(program)
    target, truth = filled()
    heap = inspected(tool, *source(target), "--debug-dir", program.parent / "debug")["heap"]
    assert_holds(heap, truth)


def test_members_are_one_holder_without_dwarf(program, filled, tool):
    subprocess.run(["strip", "--strip-debug", program], check=True)
    target, truth = filled()
    truth["g_server"] = sum(truth.pop(member) for member in MEMBERS)
    assert_holds(inspected(tool, "-p", target.pid)["heap"], truth)


def test_pprof_shows_the_root_outermost(filled, tool, tmp_path):
    target, truth = filled()
    output = tmp_path / "held.pb.gz"
    profile = tool("inspect", "-p", target.pid, "-o", output, output=output).profile()
    assert {sample.functions[-1] for sample in profile.through("shop::Order")} == {"g_orders"}
    held = pprof_top("-sample_index=inuse_space", "-unit=B", output, column="cum")
    assert held["g_table"] == pytest.approx(truth["g_table"] - CHUNK_OVERHEAD * COUNT, rel=ERROR)
    assert pprof.read(output).at("shop::Order").inuse_objects == COUNT


def test_no_output_has_the_contents_of_a_block(filled, source, tool, tmp_path):
    target, _ = filled()
    outputs = [tmp_path / f"held.{name}" for name in "html svg txt folded json pb.gz".split()]
    tracer = tool("inspect", *source(target), "--leaks", "-v", *(f"-o{path}" for path in outputs))
    assert tracer.wait() == 0, tracer.stderr
    *texts, compressed = (path.read_bytes() for path in outputs)
    for text in [*texts, gzip.decompress(compressed), tracer.stdout]:
        assert b"g_orders" in text and SECRET not in text
    assert SECRET.decode() not in tracer.stderr


@pytest.mark.needs_root("make a cgroup")
def test_census_comes_alone_if_the_graph_does_not_fit(start, tool):
    target = start("forgetful")
    target.work("hold")
    whole = inspected(tool, "-p", target.pid)
    with memory_cgroup(20) as cgroup:
        process = inspected(tool, "-p", target.pid, wrapper=cgroup.wrapper)
        assert cgroup.oom_kills() == 0
    assert process["heap"]["holders"] == []
    assert_says(process["heap"]["no_holders_reason"], "does not fit", "memory")
    for name in ["objects", "bytes", "kinds", "sizes"]:
        assert process["heap"][name] == whole["heap"][name]
    assert process["memory"]["malloc_allocated"] == whole["memory"]["malloc_allocated"]
