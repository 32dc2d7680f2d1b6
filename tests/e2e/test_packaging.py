"""The package, the static binary, the manual and the completion work away from the checkout."""

import os
import re
import shutil
import subprocess

import pytest

from harness import pprof
from harness.namespaces import unshare
from harness.programs import REPOSITORY
from harness.tracer import BINARY

MIB = 1 << 20
# An ordinary user's PATH lacks chroot, and the programs that dpkg checks for.
WITH_SBIN = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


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
        run("cc", "-fsyntax-only", "-xc", f"-I{prefix}/include", "-", input="#include <cmemprof.h>")
        run("go", "vet", cwd=prefix / "share/gocode/src/cmemprof")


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
    options = options_in_help().union(*map(options_in_help, ["inspect", "stacks", "report"]))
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
