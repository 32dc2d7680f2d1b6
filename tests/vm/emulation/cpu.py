"""All that depends on the guest's CPU."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cpu:
    debian_architecture: str
    qemu: tuple[str, ...]  # The emulator, and its options for the board and the CPU.
    console: str
    usr: Path  # What the guest mounts at /usr. It must hold Python and pytest.


# Five-level page tables would slow the emulation.
X86_64 = Cpu(
    debian_architecture="amd64",
    qemu=("qemu-system-x86_64", "-machine", "q35", "-cpu", "max,la57=off"),
    console="ttyS0",
    usr=Path("/usr"),
)
