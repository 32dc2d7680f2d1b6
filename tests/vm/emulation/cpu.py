"""All that depends on the guest's CPU."""

import lzma
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cpu:
    debian_architecture: str
    qemu: tuple[str, ...]  # The emulator, and its options for the board and the CPU.
    kernel_parameters: str  # They name the serial console.
    bootable: Callable[[bytes], bytes]  # Makes what qemu boots out of Debian's vmlinuz.
    usr: Path  # What the guest mounts at /usr. It must hold Python and pytest.


def vmlinux_of(bzimage):
    """qemu boots the ELF file at its PVH entry. The guest would take seconds to unpack it."""
    return lzma.LZMADecompressor().decompress(bzimage[bzimage.index(b"\xfd7zXZ\0\0") :])


# Five-level page tables would slow the emulation, and so would the HPET as the clock.
X86_64 = Cpu(
    debian_architecture="amd64",
    qemu=("qemu-system-x86_64", "-machine", "q35", "-cpu", "max,la57=off"),
    kernel_parameters="console=ttyS0 tsc=reliable",
    bootable=vmlinux_of,
    usr=Path("/usr"),
)
