"""What contrib/release.sh makes. It runs once for all the tests and workers of a pytest run."""

import fcntl
import os
import platform
import shutil
import subprocess

from harness.programs import REPOSITORY

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
HOST = platform.machine()


class Release:
    """Made from a copy of the work tree, which is then deleted with its builds."""

    def __init__(self, tmp_path_factory):
        base = tmp_path_factory.getbasetemp()
        directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "release"
        self.dist = directory / "dist"
        self.installed = directory / "installed"  # By `cmake --install`.
        directory.mkdir(exist_ok=True)
        with open(directory / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (directory / "log").exists():
                self._make(directory / "source", directory / "log")
        assert self.dist.exists(), (directory / "log").read_text()

    def file(self, suffix="", cpu=HOST):
        """The static file, or the one that ends in ".deb" or ".oci.tar"."""
        [path] = self.dist.glob(f"*_{ARCHITECTURES[cpu]}{suffix}")
        return path

    def _make(self, source, log_path):
        copy_work_tree(source)
        (REPOSITORY / "build-sysroot").mkdir(exist_ok=True)
        (source / "build-sysroot").symlink_to(REPOSITORY / "build-sysroot")
        builds = source / "build-release"
        install = ["cmake", "--install", builds / HOST, "--prefix", self.installed]
        with open(log_path, "w") as log:
            for command in [source / "contrib/release.sh"], install:
                if subprocess.call(command, stdout=log, stderr=log) != 0:
                    return
        (builds / "dist").rename(self.dist)
        shutil.rmtree(source)


def copy_work_tree(destination):
    """Includes the changes that are not committed."""
    listing = ["git", "ls-files", "-co", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=REPOSITORY, text=True).splitlines():
        if (REPOSITORY / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, destination / name)
