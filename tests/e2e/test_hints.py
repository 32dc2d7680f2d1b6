"""The summary names the flags with which a runtime shows more, where they are missing. With them,
the top site leads to the script's own function."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.conda import conda_prefix
from harness.programs import SOURCES
from harness.waiting import TIMEOUT

PYTHON_WITH_PERF = "python=3.12.15"
FLAGS = ["PYTHONMALLOC=malloc", "-X perf", "--perf-basic-prof", "PreserveFramePointer", "perfmap"]

PYTHON_SCRIPT = """
import sys
kept = []
def keep_small():
    kept.append([str(number) for number in range(300_000)])
def keep_large():
    kept.append(bytearray(32 << 20))
print("ready", flush=True)
for line in sys.stdin:
    globals()[line.strip()]()
    print("done", flush=True)
"""

NODE_SCRIPT = """
const kept = [];
function keepBuffer() { kept.push(Buffer.alloc(32 << 20)); }
require("readline").createInterface({input: process.stdin}).on("line", () => {
    keepBuffer();
    console.log("done");
});
console.log("ready");
"""


@pytest.fixture
def summary(spawn, tool, cleanup):
    """summary(*command, line=, then=, **environment) is the summary of one round, with the default
    options. `then` is called with the target after that round."""

    def summary(*command, line="go", then=None, **environment):
        target = spawn(*command, env=os.environ | environment)
        cleanup.callback(Path(f"/tmp/perf-{target.pid}.map").unlink, missing_ok=True)
        target.expect("ready")
        tracer = tool("-p", target.pid, "-o", "heap.pb.gz")
        tracer.wait_until_armed()
        target.work(line)
        if then:
            then(target)
        assert tracer.stop() == 0, tracer.stderr
        assert target.finish() == 0
        return tracer.stderr

    return summary


def hinted(summary):
    return [flag for flag in FLAGS if flag in summary]


def site_of_32_mebibytes(summary):
    return re.search(r"call site\n(?:.+\n)*? +32 MiB (.*)", summary)[1]


def test_pythonmalloc_is_named_only_if_the_growth_is_in_pythons_arenas(summary):
    python = "/usr/bin/python3", "-c", PYTHON_SCRIPT
    assert "PYTHONMALLOC" in summary(*python, line="keep_small")
    assert "PYTHONMALLOC" not in summary(*python, line="keep_large")
    assert "PYTHONMALLOC" not in summary(*python, line="keep_small", PYTHONMALLOC="malloc")


def test_served_page_has_the_hint_once(spawn, serve):
    target = spawn("/usr/bin/python3", "-c", PYTHON_SCRIPT)
    target.expect("ready")
    client = serve(target)
    target.work("keep_small")
    assert client.get("heap").status == 200
    for page in ("flamegraph", "flamegraph?type=alloc_space"):
        # It is among the findings, and in the page's copy of the summary.
        assert client.get(page).body.count(b"PYTHONMALLOC=malloc") == 2


def test_x_perf_is_named_if_this_python_has_it(summary):
    python, script = "/usr/bin/python3", ("-c", PYTHON_SCRIPT)
    has_perf = subprocess.call([python, "-c", "import sys; exit(sys.version_info < (3, 12))"]) == 0
    assert hinted(summary(python, *script, line="keep_large")) == ["-X perf"] * has_perf

    python = conda_prefix(PYTHON_WITH_PERF) / "bin" / "python3"
    assert hinted(summary(python, *script, line="keep_large")) == ["-X perf"]
    for followed in (
        summary(python, "-X", "perf", *script, line="keep_large"),
        summary(python, *script, line="keep_large", PYTHONPERFSUPPORT="1"),
    ):
        assert not hinted(followed)
        assert site_of_32_mebibytes(followed).endswith(" < py::keep_large:<string>")
        assert "100% are complete" in followed


def test_nodes_flags_are_named_and_then_name_the_scripts_function(summary):
    plain = summary("node", "-e", NODE_SCRIPT)
    assert hinted(plain) == ["--perf-basic-prof"]
    flags = re.search(r"start node with (.*)\.", plain)[1].split()
    followed = summary("node", *flags, "-e", NODE_SCRIPT)
    assert not hinted(followed)
    assert re.search(r" < \w+:keepBuffer ", site_of_32_mebibytes(followed))


def test_jvms_flags_are_named_and_then_name_the_programs_method(summary, tmp_path):
    def write_perf_map(target):
        command = ["jcmd", str(target.pid), "Compiler.perfmap"]
        subprocess.run(command, check=True, timeout=TIMEOUT, stdout=subprocess.DEVNULL)

    subprocess.run(["javac", "-d", tmp_path, SOURCES / "DirectBuffers.java"], check=True)
    # These make the JIT compile the program's methods before their first call.
    program = "-Xcomp", "-XX:TieredStopAtLevel=1", "DirectBuffers"
    assert hinted(summary("java", *program)) == ["PreserveFramePointer", "perfmap"]
    flag = "-XX:+PreserveFramePointer"
    assert hinted(summary("java", flag, "DirectBuffers")) == ["perfmap"]
    followed = summary("java", *program, then=write_perf_map, JDK_JAVA_OPTIONS=flag)
    assert not hinted(followed)
    assert re.search(r" < void DirectBuffers\.\w+\(", site_of_32_mebibytes(followed))


def test_other_programs_get_no_hint(summary, build):
    """Not even one that has generated code."""
    assert not hinted(summary(build("own_wrappers"), line="named"))
    assert not hinted(summary(build("generated_code")))
