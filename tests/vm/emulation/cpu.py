"""All that depends on the guest's CPU."""

import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Offsets in a bzImage, from the x86 boot protocol.
SETUP_SECTS, PAYLOAD_OFFSET_AND_LENGTH = 0x1F1, 0x248


@dataclass(frozen=True)
class Cpu:
    debian_architecture: str
    qemu: tuple[str, ...]  # The emulator, and its options for the board and the CPU.
    kernel_parameters: str  # They name the serial console.
    bootable: Callable[[bytes], bytes]  # Makes what qemu boots out of Debian's vmlinuz.
    usr: Path  # What the guest mounts at /usr. It must hold Python and pytest.


def vmlinux_of(bzimage):
    """qemu boots the ELF file at its PVH entry. The guest would take seconds to unpack it."""
    offset, length = struct.unpack_from("<II", bzimage, PAYLOAD_OFFSET_AND_LENGTH)
    start = 512 * (bzimage[SETUP_SECTS] + 1) + offset
    end = start + length - 4  # The payload ends with its unpacked size.
    return subprocess.check_output(["bsdcat"], input=bzimage[start:end])


# Five-level page tables would slow the emulation, and so would the HPET as the clock.
X86_64 = Cpu(
    debian_architecture="amd64",
    qemu=("qemu-system-x86_64", "-machine", "q35", "-cpu", "max,la57=off"),
    kernel_parameters="console=ttyS0 tsc=reliable",
    bootable=vmlinux_of,
    usr=Path("/usr"),
)
