"""Containers under Debian's podman, with its default capabilities and seccomp profile.

They need no registry and no network: their root is a folder with the host's /usr in it, or an image
from a file."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.tracer import BINARY
from harness.waiting import TIMEOUT, wait_until

PROFILER = "/opt/cmemprof-attach"  # Its path in a container.
# podman's default limits may be above our own hard limits.
CONFIGURATION = '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'


def is_on_a_command_line(path):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(path) in file.read_bytes():
                return True
    return False


class Podman:
    """Keeps all its state in a folder of its own, whose path must be short: it holds sockets."""

    def __init__(self, cleanup):
        directory = self._directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        cleanup.callback(self._close)
        (directory / "containers.conf").write_text(CONFIGURATION)
        self._command = [
            *("env", f"CONTAINERS_CONF={directory}/containers.conf"),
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
        options = ["--env=ASAN_OPTIONS", "--volume=/usr:/usr:ro", *options]
        return self.run_image(self._root, *options, "--rootfs")

    def run_image(self, image, *options):
        """A command prefix that passes arguments to the entry point of a loaded image."""
        isolated = ["--network=none", "--pull=never", "--log-driver=none"]
        return [*self._command, "run", "--interactive", *isolated, *options, image]

    def load(self, archive):
        """Loads an image, and returns its name."""
        return self._output("load", "--quiet", "--input", archive).split()[-1]

    def import_root(self, name):
        """Makes an image of the root that run() uses. Its containers must mount the host's /usr."""
        archive = shutil.make_archive(self._directory / "image", "tar", self._root)
        self._output("import", "--quiet", archive, name)

    def play(self, manifest):
        """Starts a Kubernetes workload, in a network that has only loopback."""
        for container in manifest["spec"]["template"]["spec"]["containers"]:
            container["imagePullPolicy"] = "Never"
            container.pop("ports", None)  # podman would publish them on the host.
        path = self._directory / "manifest.json"
        path.write_text(json.dumps(manifest))
        self._output("kube", "play", "--quiet", "--network=none", "--log-driver=k8s-file", path)

    def logs(self, name):
        return self._output("logs", name, stderr=subprocess.STDOUT)

    def stop(self, name, grace=TIMEOUT // 2):
        """Sends SIGTERM, and SIGKILL after `grace` seconds or at once. Returns the exit status."""
        self._output("stop", f"--time={grace}", name)
        return int(self._output("wait", name))

    def start(self, name):
        self._output("start", name)

    def exec(self, name, *options):
        """A command prefix that runs a command in a running container."""
        return [*self._command, "exec", "--interactive", *options, name]

    def host_pid(self, name):
        return int(self._output("inspect", "-f", "{{.State.Pid}}", name))

    def _close(self):
        self._remove("pod", "rm", "--all")
        # `rm --all` works in parallel, and then fails for a container that has a sidecar.
        for container in self._output("ps", "--all", "--quiet").split():
            self._remove("rm", "--depend", "--ignore", container)
        # Each container's monitor, conmon, runs podman once more, which writes to the directory.
        wait_until(lambda: not is_on_a_command_line(self._directory), "conmon has ended")

    def _remove(self, *arguments):
        """podman fails to remove a container that ends by itself meanwhile, so this tries again."""
        command = [*self._command, *arguments, "--force", "--time=0"]
        wait_until(
            lambda: subprocess.run(command, timeout=TIMEOUT).returncode == 0,
            f"podman {' '.join(arguments)} succeeds",
        )

    def _output(self, *arguments, **options):
        command = [*self._command, *arguments]
        return subprocess.check_output(command, timeout=TIMEOUT, text=True, **options)
