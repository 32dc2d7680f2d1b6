"""The package, the static binary, the manual and the examples work away from the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import pprof
from harness.namespaces import unshare
from harness.programs import REPOSITORY
from harness.tracer import BINARY

MIB = 1 << 20
# An ordinary user's PATH lacks chroot, and the programs that dpkg checks for.
WITH_SBIN = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}

CTEST_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(example NONE)
enable_testing()
add_test(NAME crashes COMMAND {doomed} segv)
add_test(NAME leaks COMMAND sh -c "echo malloc 20 | {loads}")
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def options_in_help(*command):
    text = run(BINARY, *command, "--help")
    return set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", text, re.MULTILINE))


def build_from_a_clone(directory, *settings):
    """Builds a copy of the work tree, including uncommitted changes."""
    files = run("git", "ls-files", "-co", "--exclude-standard", cwd=REPOSITORY).splitlines()
    for name in filter(lambda name: (REPOSITORY / name).is_file(), files):
        (directory / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, directory / "source" / name)
    run("cmake", "-S", "source", "-B", "build", *settings, cwd=directory)
    run("cmake", "--build", "build", "-j2", cwd=directory)
    return directory / "build"


def assert_profiles(command, target, directory):
    run(*command, "-o", "out.pb.gz", "--", target, "return", cwd=directory, env=WITH_SBIN)
    assert pprof.read(directory / "out.pb.gz").at("leak").inuse_space == MIB


@pytest.mark.own_build
def test_installed_files_and_the_package_work_without_the_source(build, tmp_path):
    built = build_from_a_clone(tmp_path)
    run("cmake", "--install", built, "--prefix", tmp_path / "installed")
    run("cpack", cwd=built)
    [package] = built.glob("*.deb")
    assert re.search("libdw1.*libunwind8", run("dpkg-deb", "-f", package, "Depends"))
    run("dpkg", "--dry-run", "--install", package, env=WITH_SBIN)
    run("dpkg-deb", "--extract", package, tmp_path / "unpacked")
    shutil.rmtree(built)
    shutil.rmtree(tmp_path / "source")

    for prefix in (tmp_path / "installed", tmp_path / "unpacked" / "usr"):
        assert_profiles([prefix / "bin" / "cmemprof-attach"], build("doomed"), prefix)
        assert (prefix / "share/man/man1/cmemprof-attach.1").is_file()
        assert (prefix / "share/bash-completion/completions/cmemprof-attach").is_file()


@pytest.mark.own_build
def test_static_binary_needs_only_proc(build, tmp_path):
    root = tmp_path / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(build_from_a_clone(tmp_path, "-DCMEMPROF_STATIC=ON") / "cmemprof-attach", root)
    shutil.copy(build("doomed", "-static"), root)
    script = f'mount -t proc proc {root}/proc && exec chroot {root} /cmemprof-attach "$@"'
    namespaces = unshare("--mount", "--pid", "--fork")  # A user may mount only its own /proc.
    assert_profiles([*namespaces, "sh", "-c", script, "-"], "/doomed", root)


def test_manual_has_every_option():
    page = subprocess.run(
        ["man", "--warnings", "-l", REPOSITORY / "docs" / "cmemprof-attach.1"],
        capture_output=True, text=True, env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"},
    )
    assert page.stderr == ""
    options = options_in_help() | options_in_help("inspect")
    assert set(re.findall(r"--[a-z-]+", page.stdout)) == options


@pytest.mark.parametrize(
    "words, expected",
    [
        ("-q ''", None),
        ("i", {"inspect"}),
        ("inspect --e", {"--exe", "--error-exitcode"}),
        ("--fol", {"--follow-forks"}),
        ("--type pe", {"peak_space"}),
        ("-- ctes", {"ctest"}),
    ],
)
def test_completion(words, expected):
    script = f"""source {REPOSITORY}/contrib/completion.bash; COMP_WORDS=(cmemprof-attach {words})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _cmemprof_attach {BINARY}; echo "${{COMPREPLY[@]}}"
    """
    assert set(run("bash", "-c", script).split()) == (expected or options_in_help())


def test_triage_example_around_ctest_names_the_crash_and_the_leak(build, tmp_path):
    project = CTEST_PROJECT.format(doomed=build("doomed"), loads=build("loads"))
    (tmp_path / "CMakeLists.txt").write_text(project)
    run("cmake", ".", cwd=tmp_path)
    path = f"{BINARY.parent}:{os.environ['PATH']}"

    def triage(*command):
        return subprocess.run(
            [REPOSITORY / "contrib/ci/triage.sh", *command], cwd=tmp_path, capture_output=True,
            text=True, env=os.environ | {"PATH": path, "LEAK_BUDGET": "70M"},
        )

    both = triage("ctest")
    verdict = both.stdout.partition("== Verdict")[2]
    assert both.returncode == 8  # ctest's own
    assert re.search(r"\(doomed\) was killed by .*SIGSEGV.*\n +fault \(.*doomed.c", verdict)
    assert re.search(r"budget exceeded: inuse_space of \d+ \(loads\)", verdict)
    assert re.search(r"20 MiB +leak \(.*loads.c", both.stderr)
    assert Path(tmp_path / "heap-reports/heap.html").stat().st_size > 0
    assert triage("ctest", "-R", "leaks").returncode == 3
