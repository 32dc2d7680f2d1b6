"""The host's side of one running guest. It exchanges lines of JSON with agent.py, and
with on_host.sh."""

import json
import shlex
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

from emulation import boot_files, host_tools
from harness.child import Child
from harness.programs import REPOSITORY
from harness.tracer import BINARY
from harness.waiting import LineReader

TIMEOUT = 1200  # Seconds for the boot, and for each test.
TMP_BYTES, SCRATCH_BYTES = 2 << 30, 64 << 20
# An oops or a panic ends qemu. SELinux takes the place of Debian's AppArmor. The last two leave out
# work that is slow to emulate.
KERNEL_PARAMETERS = "quiet oops=panic panic=-1 lsm=yama,selinux mitigations=off cryptomgr.notests"


class GuestLost(Exception):
    """The guest has ended or hangs. The message holds its console."""


def job(machine, command):
    """The script that runs the command. The shell stays, as process 1, to reap orphans."""
    environment = {
        "CMEMPROF_ATTACH": BINARY,
        "CMEMPROF_TEST_SLOWDOWN": machine.slowdown,
        "HOME": "/root",
        "LANG": "C.UTF-8",
        "PATH": "/opt/host-tools:/usr/bin:/usr/sbin",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
        "PYTHONPATH": REPOSITORY / "tests" / "vm",
    }
    settings = (f"{name}={value}" for name, value in environment.items())
    words = ["/usr/bin/env", f"--chdir={REPOSITORY}", *settings, *map(str, command)]
    return f'{shlex.join(words)} </dev/null\necho "the job ended with status $?"\n'


def option_value(path):
    return str(path).replace(",", ",,")


class Share(NamedTuple):
    directory: Path
    mount_point: Path
    is_writable: bool = False


def share_options(shares):
    for number, share in enumerate(shares):
        yield "-virtfs"
        yield (
            f"local,mount_tag=share{number},path={option_value(share.directory)},"
            f"security_model=none,readonly={'off' if share.is_writable else 'on'},multidevs=remap"
        )


def mount_table(shares):
    return "".join(
        f"share{number} {'rw' if share.is_writable else 'ro,cache=loose'} {share.mount_point}\n"
        for number, share in enumerate(shares)
    )


def disk_options(directory):
    """Makes the disks: /dev/vda, which holds /tmp, and the blank /dev/vdb."""
    for name, size in [("tmp", TMP_BYTES), ("scratch", SCRATCH_BYTES)]:
        with open(directory / name, "wb") as disk:
            disk.truncate(size)
        yield "-drive"
        yield f"file={option_value(directory / name)},format=raw,if=virtio,cache=unsafe"
    boot_files.run("mkfs.ext4", "-q", "-O", "^has_journal", directory / "tmp")


class Guest:
    """Boots, and runs `command`. `directory` is an empty one for its files. The host's tools can
    work on the guest's files under `basetemp`, a path that the host does not use otherwise."""

    def __init__(self, machine, command, directory, basetemp):
        exchange = directory / "exchange"
        exchange.mkdir()
        self._tools = host_tools.HostTools(machine, exchange, basetemp)
        shares = [
            Share((machine.sysroot or Path("/")) / "usr", Path("/usr")),
            *(Share(path, path) for path in (REPOSITORY, BINARY.parent)),
            Share(exchange, Path("/exchange"), is_writable=True),
        ]
        files = {
            "shares": mount_table(shares),
            "host_tools": "".join(f"{name}\n" for name in host_tools.NAMES),
            "basetemp": f"{basetemp}\n",
            "job": job(machine, command),
        }
        cached = boot_files.fetch(machine)
        initramfs = directory / "initramfs"
        boot_files.write_initramfs(cached, files, initramfs)

        self._console = directory / "console"
        self._socket, theirs = socket.socketpair()
        self._lines = LineReader(self._socket.makefile("rb", buffering=0))
        command = [
            *("setpriv", "--pdeathsig", "KILL", *machine.qemu),
            *("-accel", "tcg", "-smp", machine.cpu_count, "-m", "2G"),
            *("-nodefaults", "-nic", "none"),
            *("-display", "none", "-serial", "stdio", "-no-reboot"),
            *("-kernel", cached / "kernel", "-initrd", initramfs),
            *("-append", f"{KERNEL_PARAMETERS} {machine.kernel_parameters}"),
            *("-chardev", f"socket,id=agent,fd={theirs.fileno()}"),
            *("-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent"),
            *share_options(shares),
            *disk_options(directory),
        ]
        with theirs, open(self._console, "wb") as console:
            streams = dict(stdin=subprocess.DEVNULL, stdout=console, stderr=console)
            self._qemu = Child(command, pass_fds=[theirs.fileno()], **streams)
        self._is_ready = False
        self._loss = None

    def console(self):
        """What qemu, the kernel, init.sh and the guest's pytest have printed."""
        return self._console.read_text(errors="replace")

    def run(self, test, next_test):
        """Runs a test, and returns its reports, serialized. Fixtures that `next_test` does not use
        are torn down. Both are what agent.name_of() returns."""
        if self._loss:
            raise GuestLost(f"not run, because earlier {self._loss}")
        if not self._is_ready:
            self._is_ready = self._receive()["ready"]
        self._send(test=test, next_test=next_test)
        while "run_tool" in (message := self._receive()):
            self._send(status=self._tools.run())
        return message["reports"]

    def close(self):
        self._qemu.close()
        self._socket.close()

    def _lose(self, what):
        self._loss = f"the guest {what}"
        self._qemu.close()
        raise GuestLost(f"{self._loss}. Its console:\n{self.console()}")

    def _send(self, **message):
        try:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
        except ConnectionError:
            self._lose("ended")

    def _receive(self):
        try:
            line = self._lines.line(TIMEOUT)
        except AssertionError:
            self._lose(f"gave no answer in {TIMEOUT} s")
        except ConnectionError:
            line = None
        return json.loads(line) if line else self._lose("ended")
