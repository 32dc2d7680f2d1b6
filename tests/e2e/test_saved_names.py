"""A stripped profile gets its names from debug files, when its binaries are gone."""

import gzip
import shutil

import pytest

from harness import pprof
from harness.go_tool import go_pprof
from harness.saved import report, run, save, top_functions
from harness.sources import place_of
from harness.unharmed import assert_says
from harness.ways import Way, shell, split_by_build_id, split_by_debug_link, split_debug_info

SITES = {f"site_{name}" for name in "malloc calloc realloc memalign posix_memalign".split()}
NAMED = ["--debug-dir", "debug"]
WAYS = {
    "pie": Way(after=split_by_build_id),
    "no pie": Way(flags="-fno-pie -no-pie", after=split_by_build_id),
    "lld": Way("clang", "-fuse-ld=lld -Wl,--build-id", after=split_by_build_id),
    "gold, under any name": Way(flags="-fuse-ld=gold", after=split_by_debug_link("debug")),
}


def stripped_profile(program, *options, lines="2\n"):
    file = save(program.with_name("heap.pb.gz"), program, options=["-r", 1, *options], lines=lines)
    program.unlink()
    return file


def without_facts(file):
    """pprof drops the fields that it does not know."""
    plain = file.with_name("plain.pb.gz")
    go_pprof("-proto", "-symbolize=none", f"-output={plain}", file)
    assert len(gzip.decompress(plain.read_bytes())) < len(gzip.decompress(file.read_bytes()))
    return plain


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_program_gets_its_functions_lines_and_inlined_calls(tmp_path, way):
    file = stripped_profile(way.build(tmp_path))
    assert set(top_functions(report(file))) == {None}
    for each in (file, without_facts(file)):
        data = report(each, *NAMED)
        assert set(top_functions(data)) == SITES
        stack = data["top_stacks"][0]["stack"]
        assert [frame["function"] for frame in stack[1:4]] == ["inlined", "outer", "main"]
        assert stack[0]["file"].endswith("ways.c") and stack[0]["line"]


def test_library_is_named_and_its_wrappers_are_then_skipped(tmp_path):
    (tmp_path / "library.c").write_text(
        "#include <stdlib.h>\n"
        "static void *xmalloc(void) { return malloc(1000); }\n"
        "static void *from_pool(void) { return xmalloc(); }\n"
        "static void *make_table(void) { return from_pool(); }\n"
        "void *start(void) { return make_table(); }\n"
    )
    (tmp_path / "main.c").write_text("void *start(void); int main(void) { return !start(); }")
    shell("cc -g -shared -fPIC library.c -o libtable.so; cc main.c ./libtable.so -o main", tmp_path)
    split_debug_info(tmp_path / "libtable.so", tmp_path / "debug" / "libtable.so.debug")
    file = stripped_profile(tmp_path / "main", "--skip", ".*_pool")
    (tmp_path / "libtable.so").unlink()
    data = report(file, *NAMED, "-o", "named.pb.gz")
    assert data["top_stacks"][0]["stack"][0]["line"] == 4
    assert data["trends"][0]["site"].startswith("make_table (")
    assert pprof.read(tmp_path / "named.pb.gz").drop_frames == "xmalloc|from_pool"
    assert top_functions(report(without_facts(file), *NAMED)) == ["from_pool"]


def test_crash_gets_its_guilty_line(build, tmp_path):
    program = tmp_path / "test"
    shutil.copy(build("failing_test"), program)
    split_by_build_id(program)
    file = save(tmp_path / "heap.pb.gz", program, "double_free", options=["-r", 1])
    program.unlink()
    frame = report(file, *NAMED)["processes"][0]["incident"]["frame"]
    assert f"failing_test.c:{frame['line']}" == place_of("second free")


def test_holders_get_the_names_of_their_variables(build, spawn, tmp_path):
    program = tmp_path / "holders"
    shutil.copy(build("forgetful"), program)
    split_by_build_id(program)
    target = spawn(program)
    target.expect("ready")
    target.work("hold")
    for stem, options in [("stripped", []), ("named", NAMED)]:
        outputs = ["-o", f"{stem}.pb.gz", "-o", f"{stem}.folded"]
        assert run(tmp_path, "inspect", "-p", target.pid, *outputs, *options).status == 0
    program.unlink()
    assert "g_held" not in (tmp_path / "stripped.folded").read_text()
    later = report(tmp_path / "stripped.pb.gz", *NAMED, "-o", "later.folded")
    [holder, *_] = later["processes"][0]["heap"]["holders"]
    assert holder["root"] == "g_held"
    assert holder == report(tmp_path / "named.pb.gz")["processes"][0]["heap"]["holders"][0]
    assert "\ng_held;" in (tmp_path / "later.folded").read_text()


def test_debug_file_of_another_build_gives_a_warning_and_no_names(tmp_path):
    file = stripped_profile(Way(after=split_by_debug_link("debug")).build(tmp_path))
    other = Way(flags="-O1").build(tmp_path)
    split_debug_info(other, tmp_path / "debug" / "ways.debug")
    (tmp_path / "debug" / "symbols").unlink()
    tracer = run(tmp_path, "report", file, *NAMED)
    assert tracer.status == 0 and b"site_" not in tracer.stdout
    assert_says(tracer.stderr, "of another build", "no debug file", "build id")
