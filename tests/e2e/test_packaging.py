"""The package, the static file, the image, the manual and the completion work when installed."""

import filecmp
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import pprof
from harness.namespaces import unshare
from harness.programs import REPOSITORY
from harness.release import ARCHITECTURES, HOST, Release
from harness.tracer import BINARY

MIB = 1 << 20
# An ordinary user's PATH lacks chroot, and the programs that dpkg checks for.
WITH_SBIN = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def options_in_help(*command):
    text = run(BINARY, *command, "--help")
    return set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", text, re.MULTILINE))


@pytest.fixture
def release(tmp_path_factory):
    return Release(tmp_path_factory)


def sysroot(cpu):
    return REPOSITORY / "build-sysroot" / cpu


def runner(cpu):
    """A command prefix that runs a program for this CPU, though without ptrace if it is foreign."""
    return [] if cpu == HOST else [f"qemu-{cpu}", "-L", sysroot(cpu)]


def assert_profiles(command, target, directory):
    run(*command, "-o", "out.pb.gz", "--", target, "return", cwd=directory, env=WITH_SBIN)
    assert pprof.read(directory / "out.pb.gz").at("leak").inuse_space == MIB


@pytest.mark.own_build
def test_checksums_cover_every_file(release):
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=release.dist).splitlines()
    endings = ["", ".copyright", ".deb", ".oci.tar"]
    files = [release.file(end, cpu) for cpu in ARCHITECTURES for end in endings]
    assert sorted(checked) == sorted(f"{file.name}: OK" for file in files)


@pytest.mark.own_build
@pytest.mark.parametrize("cpu", ARCHITECTURES)
def test_package_depends_on_the_libraries_of_its_cpu(release, cpu, tmp_path):
    package = release.file(".deb", cpu)
    assert run("dpkg-deb", "-f", package, "Architecture").strip() == ARCHITECTURES[cpu]
    depends = run("dpkg-deb", "-f", package, "Depends").strip()
    assert re.search(r"libc6 \(>= .*libdw1 \(>= .*libunwind8", depends)
    # The sysroot's list of installed packages is in dpkg's own format.
    database = [] if cpu == HOST else [f"--admindir={sysroot(cpu)}.apt"]
    run("dpkg-checkbuilddeps", *database, "-I", "-a", ARCHITECTURES[cpu], "-d", depends, os.devnull)
    run("dpkg-deb", "--extract", package, tmp_path)
    program = tmp_path / "usr/bin/cmemprof-attach"
    assert run(*runner(cpu), program, "--version") == run(BINARY, "--version")


@pytest.mark.own_build
@pytest.mark.parametrize("cpu", ARCHITECTURES)
def test_image_holds_the_static_file_of_its_cpu(release, cpu, build, tmp_path):
    archive = release.file(".oci.tar", cpu)
    image = json.loads(run("skopeo", "inspect", f"oci-archive:{archive}"))
    assert (image["Os"], image["Architecture"]) == ("linux", ARCHITECTURES[cpu])
    run("tar", "-xf", archive, "-C", tmp_path)
    [tag] = run("umoci", "list", "--layout", tmp_path).split()
    run("umoci", "unpack", "--rootless", "--image", f"{tmp_path}:{tag}", tmp_path / "bundle")
    program = tmp_path / "bundle/rootfs/usr/bin/cmemprof-attach"
    assert filecmp.cmp(program, release.file(cpu=cpu), shallow=False)
    notices = (tmp_path / "bundle/rootfs/usr/share/doc/cmemprof-attach/copyright").read_text()
    assert "==== libc6-dev" in notices and "Lesser General Public" in notices
    assert "INTERP" not in run("readelf", "--segments", program)

    assert_profiles([BINARY], build("doomed"), tmp_path)
    report = ["report", tmp_path / "out.pb.gz"]
    assert run(*runner(cpu), program, *report) == run(BINARY, *report)


@pytest.mark.own_build
def test_aarch64_programs_load_with_pages_of_64_kib(release, tmp_path):
    run("dpkg-deb", "--extract", release.file(".deb", "aarch64"), tmp_path)
    for program in (release.file(cpu="aarch64"), tmp_path / "usr/bin/cmemprof-attach"):
        segments = run("readelf", "--segments", "--wide", program)
        assert set(re.findall(r"^ +LOAD .* (\w+)$", segments, re.MULTILINE)) == {"0x10000"}


@pytest.mark.own_build
def test_installed_files_and_the_package_work_without_the_source(release, build, tmp_path):
    run("dpkg", "--dry-run", "--install", release.file(".deb"), env=WITH_SBIN)
    run("dpkg-deb", "--extract", release.file(".deb"), tmp_path)
    for prefix in (release.installed, tmp_path / "usr"):
        assert_profiles([prefix / "bin" / "cmemprof-attach"], build("doomed"), prefix)
        assert (prefix / "share/man/man1/cmemprof-attach.1").is_file()
        assert (prefix / "share/bash-completion/completions/cmemprof-attach").is_file()
        assert (prefix / "share/doc/cmemprof-attach/contrib/kubernetes/sidecar.yaml").is_file()
        run("cc", "-fsyntax-only", "-xc", f"-I{prefix}/include", "-", input="#include <cmemprof.h>")
        run("go", "vet", cwd=prefix / "share/gocode/src/cmemprof")


@pytest.mark.own_build
def test_static_binary_needs_only_proc(release, build, tmp_path):
    root = tmp_path / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(release.file(), root / "cmemprof-attach")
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
