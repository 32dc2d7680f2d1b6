"""What the tests need to know of the CPU that they run on, which may be a guest's."""

import mmap
import platform
from typing import NamedTuple


class Cpu(NamedTuple):
    loader: str
    breakpoint_code: int  # The si_code of a breakpoint instruction's SIGTRAP.
    register_arguments: int
    stack_prefix: str  # How the addresses of the main thread's stack begin.
    branch_protection: str  # The compiler's flag.
    flags_for_32_bits: tuple[str, ...]  # For clang.
    syscalls: dict[str, int]


CPUS = {
    "x86_64": Cpu(
        loader="/lib64/ld-linux-x86-64.so.2",
        breakpoint_code=128,  # SI_KERNEL
        register_arguments=6,
        stack_prefix="0x7",
        branch_protection="-fcf-protection=full",
        flags_for_32_bits=("--target=i386-linux-gnu",),
        syscalls=dict(
            bpf=321, futex=202, kcmp=312, madvise=28, memfd_create=319, mount=165, pidfd_getfd=438,
            process_vm_readv=310, ptrace=101, rt_sigprocmask=14, setns=308, unshare=272,
        ),
    ),
    "aarch64": Cpu(
        loader="/lib/ld-linux-aarch64.so.1",
        breakpoint_code=1,  # TRAP_BRKPT
        register_arguments=8,
        stack_prefix="0xff",
        branch_protection="-mbranch-protection=standard",
        flags_for_32_bits=("--target=armv7-linux-gnueabi", "-fuse-ld=lld"),
        syscalls=dict(
            bpf=280, futex=98, kcmp=272, madvise=233, memfd_create=279, mount=40, pidfd_getfd=438,
            process_vm_readv=270, ptrace=117, rt_sigprocmask=135, setns=268, unshare=97,
        ),
    ),
}

NAME = platform.machine()
CPU = CPUS[NAME]
SYSCALLS = CPU.syscalls
LIBRARIES = f"/lib/{NAME}-linux-gnu"
PAGE = mmap.PAGESIZE
