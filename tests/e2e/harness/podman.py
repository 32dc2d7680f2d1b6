"""Containers under Debian's podman, with its default capabilities and seccomp profile.

They need no image and no network: their root is a folder with the host's /usr in it."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from harness.tracer import BINARY
from harness.waiting import TIMEOUT, wait_until

PROFILER = "/opt/cmemprof-attach"  # Its path in a container.


def is_on_a_command_line(path):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(path) in file.read_bytes():
                return True
    return False


class Podman:
    """Keeps all its state in `directory`, whose path must be short: it holds sockets."""

    def __init__(self, directory):
        self._directory = directory
        self._command = [
            *("podman", "--root", directory / "storage", "--runroot", directory / "run"),
            *("--tmpdir", directory / "tmp", "--storage-driver=vfs", "--runtime=runc"),
            *("--cgroup-manager=cgroupfs", "--events-backend=none"),
        ]
        self._root = directory / "root"
        for name in ["etc", "opt", "tmp", "usr"]:
            (self._root / name).mkdir(parents=True)
        (self._root / "tmp").chmod(0o1777)
        for name in ["bin", "lib", "lib64", "sbin"]:
            (self._root / name).symlink_to(f"usr/{name}")
        self.install(BINARY, "cmemprof-attach")

    def install(self, program, name):
        """Copies a program into every container, and returns its path there."""
        shutil.copy(program, self._root / "opt" / name)
        return f"/opt/{name}"

    def run(self, *options):
        """A command prefix that runs a command in a new container."""
        # podman's default limits may be above our own hard limits.
        return [
            *(*self._command, "run", "--interactive", "--network=none", "--env=ASAN_OPTIONS"),
            *("--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024", "--log-driver=none"),
            *("--volume=/usr:/usr:ro", *options, "--rootfs", self._root),
        ]

    def exec(self, name, *options):
        """A command prefix that runs a command in a running container."""
        return [*self._command, "exec", "--interactive", *options, name]

    def host_pid(self, name):
        return int(self._output("inspect", "-f", "{{.State.Pid}}", name))

    def close(self):
        # `rm --all` works in parallel, and then fails for a container that has a sidecar.
        for container in self._output("ps", "--all", "--quiet").split():
            self._output("rm", "--depend", "--force", "--ignore", "--time=0", container)
        # Each container's monitor, conmon, runs podman once more, which writes to the directory.
        wait_until(lambda: not is_on_a_command_line(self._directory), "conmon has ended")

    def _output(self, *arguments):
        return subprocess.check_output([*self._command, *arguments], timeout=TIMEOUT)
