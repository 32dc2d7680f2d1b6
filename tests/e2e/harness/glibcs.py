"""The flags that link a program with another release of glibc than the system's.

The program names that release's loader as its interpreter, so /proc/PID/exe is still the program.
"""

import fcntl
import subprocess
import tempfile
from pathlib import Path

from harness.conda import CACHE, INSTALL_TIMEOUT, conda_prefix

LOADER = "ld-linux-x86-64.so.2"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run_with(libraries):
    """DT_RPATH, unlike DT_RUNPATH, also holds for the libraries that the libraries need."""
    return (f"-Wl,--dynamic-linker={libraries / LOADER},--disable-new-dtags,-rpath={libraries}",)


def old_glibc(release):
    """2.17 or 2.28, from conda-forge."""
    root = conda_prefix(f"sysroot_linux-64={release}") / "x86_64-conda-linux-gnu" / "sysroot"
    return (f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64") + run_with(
        root / "lib64"
    )


def debian_glibc(suite):
    """That of a later Debian, such as "sid". It is fetched once, and kept in the tests' cache."""
    root = CACHE / f"libc6-{suite}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as state:
                _unpack_libc(suite, Path(state)).rename(root)
    return run_with(root / "usr" / "lib" / "x86_64-linux-gnu")


def _run(*command, **options):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=INSTALL_TIMEOUT, **options
    ).stdout


def _mirror():
    """Where this machine gets Debian's packages."""
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt knows no mirror of Debian: run apt-get update"
    return mirrors[0]


def _unpack_libc(suite, state):
    """apt keeps its lists in `state`, so this needs no privilege and installs nothing."""
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} {suite} main\n")
    settings = {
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
