"""Makes saved profiles, and runs `report` on them."""

import json
import subprocess
from pathlib import Path

from harness.go_tool import go
from harness.programs import REPOSITORY, SOURCES
from harness.target import Target
from harness.tracer import BINARY, Tracer
from harness.waiting import TIMEOUT

DATA = REPOSITORY / "tests" / "data"
FORMATS = ["txt", "json", "html", "svg", "folded", "md", "xml"]


def outputs(stem):
    """The options that write STEM.pb.gz, and STEM in every other format."""
    return [word for suffix in ["pb.gz", *FORMATS] for word in ("-o", f"{stem}.{suffix}")]


def run(directory, *arguments, **popen_options):
    """A finished run of the profiler."""
    tracer = Tracer(arguments, cwd=directory, **popen_options)
    try:
        tracer.wait()
    finally:
        tracer.close()
    return tracer


def save(path, *command, options=(), lines=""):
    """Profiles the command, which gets these lines as its input, into `path`."""
    arguments = [BINARY, "-q", "-o", path, *map(str, options), "--", *command]
    result = subprocess.run(
        arguments, input=lines, text=True, capture_output=True, cwd=path.parent, timeout=TIMEOUT
    )
    assert path.exists(), result.stderr
    return path


def report(file, *arguments, **popen_options):
    """The JSON of a `report` that succeeds."""
    tracer = run(Path(file).parent, "report", file, *arguments, "-o", "json:-", **popen_options)
    assert tracer.status == 0, tracer.stderr
    return json.loads(tracer.stdout)


def text_report(file, *arguments):
    tracer = run(Path(file).parent, "report", file, *arguments)
    assert tracer.status == 0, tracer.stderr
    return tracer.stdout.decode()


def values(totals):
    return {name: amount["value"] for name, amount in totals.items()}


def top_functions(data):
    """The call site of each of the largest stacks."""
    return [entry["stack"][0]["function"] for entry in data["top_stacks"]]


def save_each_kind(build, directory):
    """Files that between them have every part of the format, and those of other writers."""
    test, forgetful = build("failing_test"), build("forgetful")
    leak = save(directory / "leak.pb.gz", test, "leak", options=["-r", "4K", "--skip", "x.*"])
    judged = ["--fail-above", "peak_space=1K", "--baseline", leak, "--fail-growth", "inuse_space=1"]
    tree = ["sh", "-c", '"$0" leak; "$0" double_free', test]
    checked = ["--leaks", "--suppress", "main", "--fail-above", "leaked_space=0"]
    files = [
        save(directory / "tree.pb.gz", *tree, options=["-r", "1", *judged]),
        save(directory / "checked.pb.gz", forgetful, "leak", "threads", options=checked),
        save(directory / "growth.pb.gz", build("growth"), lines="leak_map 20\n"),
        DATA / "73e640a-sampled-tree.pb.gz",
    ]
    target = Target([forgetful], cwd=directory)
    try:
        target.expect("ready")
        target.work("leak")
        for command in (["inspect", "--leaks"], ["stacks"]):
            files.append(directory / f"{command[0]}.pb.gz")
            tracer = run(directory, *command, "-p", target.pid, "-o", files[-1])
            assert tracer.status == 0, tracer.stderr
    finally:
        target.close()
    go("run", SOURCES / "go_heap.go", directory / "go.pb.gz")
    return [*files, directory / "go.pb.gz"]
