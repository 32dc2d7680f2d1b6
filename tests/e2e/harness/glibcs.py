"""The flags that link a program with another release of glibc than the system's.

The program names that release's loader as its interpreter, so /proc/PID/exe is still the program.
"""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import cpu
from harness.conda import CACHE, INSTALL_TIMEOUT, conda_prefix
from harness.programs import REPOSITORY

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
CONDA_CPUS = {"x86_64": "64", "aarch64": "aarch64"}
DEBIAN_CPUS = {"x86_64": "amd64", "aarch64": "arm64"}
# A guest has no network. It has this tool, which runs fetch_for_guest() on the host.
FETCHER = "fetch-glibc"


def run_with(libraries):
    """DT_RPATH, unlike DT_RUNPATH, also holds for the libraries that the libraries need."""
    loader = libraries / Path(cpu.CPU.loader).name
    return (f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath={libraries}",)


def old_glibc(release):
    """2.17 or 2.28, from conda-forge."""
    root = _root(release)
    flags = (f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64")
    if shutil.which(FETCHER):  # A cross compiler would prefer its own headers.
        flags += (f"-isystem{root}/usr/include",)
    return flags + run_with(root / "lib64")


def debian_glibc(suite):
    """That of a later Debian, such as "sid"."""
    return run_with(_root(suite) / f"usr{cpu.LIBRARIES}")


def fetch_for_guest(cpu_name, release):
    """Copies a release into the repository, which is all of the host that a guest sees."""
    root = REPOSITORY / "build-sysroot" / f"{cpu_name}.glibc-{release}"
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as folder:
            copy = shutil.copytree(_fetch(cpu_name, release), Path(folder, "root"), symlinks=True)
            copy.rename(root)
    return root


def _root(release):
    if shutil.which(FETCHER):
        return Path(_run(FETCHER, release).strip())
    return _fetch(cpu.NAME, release)


def _fetch(cpu_name, release):
    """The root of a release or a suite. It is fetched once, and kept in the tests' cache."""
    if release[0].isdigit():
        prefix = conda_prefix(f"sysroot_linux-{CONDA_CPUS[cpu_name]}={release}")
        return prefix / f"{cpu_name}-conda-linux-gnu" / "sysroot"
    architecture = DEBIAN_CPUS[cpu_name]
    root = CACHE / f"libc6-{release}-{architecture}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as state:
                _unpack_libc(release, architecture, Path(state)).rename(root)
    return root


def _run(*command, **options):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=INSTALL_TIMEOUT, **options
    ).stdout


def _mirror():
    """Where this machine gets Debian's packages."""
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt knows no mirror of Debian: run apt-get update"
    return mirrors[0]


def _unpack_libc(suite, architecture, state):
    """apt keeps its lists in `state`, so this needs no privilege and installs nothing."""
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} {suite} main\n")
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",  # The user _apt could not write to `state`.
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": state,
        "Dir::State::status": state / "status",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    _run("apt-get", *options, "-qq", "update")
    _run("apt-get", *options, "-qq", "download", "libc6", cwd=state)
    [package] = state.glob("*.deb")
    _run("dpkg-deb", "--extract", package, state / "root")
    return state / "root"


if __name__ == "__main__":
    print(fetch_for_guest(*sys.argv[1:]))
