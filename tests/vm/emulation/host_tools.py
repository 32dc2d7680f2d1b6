"""Runs compilers, binutils and Go on the host, when on_host.sh asks. Emulated, they are slow."""

import os
import shutil
import subprocess
import sys
import tarfile

from harness.programs import REPOSITORY

COMPILERS = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}
BINUTILS = ["nm", "objcopy", "objdump", "readelf", "strip"]
NAMES = [*COMPILERS, *BINUTILS, "clang", "dwz", "fetch-glibc", "go", "musl-gcc"]
TIMEOUT = 300  # Seconds.


def for_machine(machine, scratch, tool, *arguments):
    """The host's command that does what this one would do in the guest."""
    triple, sysroot = f"{machine.cpu}-linux-gnu", f"--sysroot={machine.sysroot}"
    if tool == "fetch-glibc":
        module = [sys.executable, "-m", "harness.glibcs"]
        start = ["env", f"PYTHONPATH={REPOSITORY}/tests/e2e", *module, machine.cpu]
    elif not machine.sysroot:
        start = [tool]
    elif tool in COMPILERS:
        start = [f"{triple}-{COMPILERS[tool]}", sysroot]
    elif tool in BINUTILS:
        start = [f"{triple}-{tool}"]
    elif tool == "musl-gcc":
        specs = (machine.sysroot / f"usr/lib/{machine.cpu}-linux-musl/musl-gcc.specs").read_text()
        (scratch / "specs").write_text(specs.replace("/usr/", f"{machine.sysroot}/usr/"))
        start = [f"{triple}-gcc", f"-specs={scratch}/specs"]
    elif tool == "clang":
        start = [tool, f"--target={triple}"]
    elif (tool, *arguments[:1]) == ("go", "build"):
        target = [f"GOARCH={machine.debian_architecture}", "CGO_ENABLED=1", f"CC={triple}-gcc"]
        start = ["env", *target, tool]
    else:
        start = [tool]
    return [*start, *arguments]


def change_times(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


class HostTools:
    """`exchange` is the folder that both sides write to. While a tool runs, `basetemp` holds copies
    of the guest's files, at the paths that they have there."""

    def __init__(self, machine, exchange, basetemp):
        self._machine = machine
        self._exchange = exchange
        self._basetemp = basetemp

    def run(self):
        """Runs the command that the guest has left, and returns its exit status."""
        before, after = self._exchange / "before.tar", self._exchange / "after.tar"
        self._basetemp.mkdir()
        try:
            if before.exists():
                options = ["--no-same-owner", "--warning=no-timestamp"]
                subprocess.run(["tar", "-C", "/", "-xf", before, *options], check=True)
                before.unlink()
            old = change_times(self._basetemp)
            status = self._run_command()
            with tarfile.open(after, "w", format=tarfile.GNU_FORMAT) as archive:
                for path, time in sorted(change_times(self._basetemp).items()):
                    if path not in old or (time != old[path] and not path.is_dir()):
                        archive.add(path, recursive=False)
            return status
        finally:
            shutil.rmtree(self._basetemp)

    def _run_command(self):
        words = os.fsdecode((self._exchange / "command").read_bytes()).split("\0")[:-1]
        directory, *command = words
        with open(self._exchange / "stdout", "wb") as stdout:
            with open(self._exchange / "stderr", "wb") as stderr:
                return subprocess.call(
                    for_machine(self._machine, self._exchange, *command),
                    cwd=directory if os.path.isdir(directory) else self._basetemp,
                    env=os.environ | {"LC_ALL": "C"},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    timeout=TIMEOUT,
                )
