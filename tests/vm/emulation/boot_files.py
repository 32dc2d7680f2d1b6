"""The guest's kernel and initramfs, from Debian's packages. Nothing is installed on the host."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

from harness.programs import REPOSITORY

CACHE = REPOSITORY / "build-vm"
MODULES = "virtio_pci virtio_blk virtio_console 9pnet_virtio 9p crc32c_generic ext4".split()


def run(*command, **options):
    """Returns the command's output. An ordinary user's PATH lacks depmod and mkfs."""
    environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C"}
    return subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, check=True, **options
    ).stdout


def unpack_packages(machine, state):
    """Unpacks the current kernel and busybox, and returns their root. apt keeps its lists in
    `state`, so this needs no privilege and works for any architecture."""
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": machine.debian_architecture,
        "APT::Architectures": machine.debian_architecture,
        "APT::Sandbox::User": "root",  # The user _apt could not write to `state`.
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    run("apt-get", *options, "-qq", "update")
    dependencies = run("apt-cache", *options, "depends", machine.kernel_package, text=True)
    kernel = re.search(r"Depends: (linux-image-\S+)", dependencies)[1]
    run("apt-get", *options, "-qq", "download", kernel, "busybox-static", cwd=state)
    root = state / "root"
    for package in state.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
    for directory in ["bin", "lib"]:  # From Debian 13 on, they are under /usr.
        if not (root / directory).exists():
            (root / directory).symlink_to(f"usr/{directory}")
    return root


def copy_modules(root, destination):
    """Copies MODULES and their dependencies, under names that sort in the order of loading."""
    [version] = os.listdir(root / "lib" / "modules")
    run("depmod", "--basedir", root, version)
    modprobe = ["modprobe", "--config=/dev/null", f"--dirname={root}", f"--set-version={version}"]
    plan = run(*modprobe, "--show-depends", "--all", *MODULES, text=True)
    destination.mkdir(parents=True)
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (.*\S)", plan, re.M))):
        module = run("xz", "--decompress", "--stdout", "--force", path)
        (destination / f"{number:02}-{Path(path).name.removesuffix('.xz')}").write_bytes(module)


def fetch(machine):
    """The directory that holds `kernel`, and initramfs/ with busybox and the modules. It is made
    again only when this file changes."""
    cached = CACHE / f"{machine.kernel_package}-{zlib.crc32(Path(__file__).read_bytes()):08x}"
    CACHE.mkdir(exist_ok=True)
    with open(CACHE / f"{machine.kernel_package}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Each worker of pytest-xdist boots a guest.
        if not cached.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                root = unpack_packages(machine, Path(scratch))
                fresh = Path(scratch) / "fresh"
                copy_modules(root, fresh / "initramfs" / "modules")
                shutil.copy(root / "bin" / "busybox", fresh / "initramfs")
                [kernel] = root.glob("boot/vmlinuz-*")
                (fresh / "kernel").write_bytes(machine.bootable(kernel.read_bytes()))
                fresh.rename(cached)
    return cached


def write_initramfs(cached, files, output):
    """Packs busybox, the modules, the scripts and `files`, which maps names to their text."""
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(cached / "initramfs", Path(scratch) / "root")
        shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
        shutil.copy(Path(__file__).with_name("on_host.sh"), root / "on_host")
        for name, text in files.items():
            (root / name).write_text(text)
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        cpio = ["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"]
        output.write_bytes(run(*cpio, input=names.encode(), cwd=root))
