"""The machines that a guest can be: all that depends on its CPU and its kernel."""

import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from harness.programs import REPOSITORY

# Offsets in a bzImage, from the x86 boot protocol.
SETUP_SECTS, PAYLOAD_OFFSET_AND_LENGTH = 0x1F1, 0x248


@dataclass(frozen=True)
class Machine:
    cpu: str  # As `uname -m` names it.
    elf_machine: int
    debian_architecture: str
    kernel_package: str
    qemu: tuple[str, ...]  # The emulator, and its options for the board and the CPU.
    kernel_parameters: str  # They name the serial console, and save work.
    bootable: Callable[[bytes], bytes]  # Makes what qemu boots out of Debian's vmlinuz.
    sysroot: Path | None  # Its usr/ is the guest's /usr. With None, the host's is.
    slowdown: int = 1  # For harness/waiting.py.
    cpu_count: int = 2


def vmlinux_of(bzimage):
    """qemu boots the ELF file at its PVH entry. The guest would take seconds to unpack it."""
    offset, length = struct.unpack_from("<II", bzimage, PAYLOAD_OFFSET_AND_LENGTH)
    start = 512 * (bzimage[SETUP_SECTS] + 1) + offset
    end = start + length - 4  # The payload ends with its unpacked size.
    return subprocess.check_output(["bsdcat"], input=bzimage[start:end])


# Five-level page tables would slow the emulation, and so would the HPET as the clock.
X86_64 = Machine(
    cpu="x86_64",
    elf_machine=62,
    debian_architecture="amd64",
    kernel_package="linux-image-amd64",
    qemu=("qemu-system-x86_64", "-machine", "q35", "-cpu", "max,la57=off"),
    kernel_parameters="console=ttyS0 tsc=reliable",
    bootable=vmlinux_of,
    sysroot=None,
)

# The CPU has BTI, SVE and pointer authentication, with a quicker hash than the standard one.
AARCH64 = Machine(
    cpu="aarch64",
    elf_machine=183,
    debian_architecture="arm64",
    kernel_package="linux-image-arm64",
    qemu=("qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on"),
    kernel_parameters="console=ttyAMA0 init_on_alloc=0 transparent_hugepage=madvise",
    bootable=bytes,
    sysroot=REPOSITORY / "build-sysroot" / "aarch64",
    slowdown=20,
)

MACHINES = {
    "x86_64": X86_64,
    "aarch64": AARCH64,
    "aarch64-16k": replace(AARCH64, kernel_package="linux-image-6.12-arm64-16k"),
}
