"""Build variants of targets/ways.c: compilers, linkers, debug files and allocators."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple

from harness.cpu import CPU
from harness.programs import FLAGS, SOURCES

CPP = "c++ -x c++ -std=c++17"
NO_EH_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def shell(script, directory):
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True)


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def split_debug_info(program, debug_file, link=False):
    """Moves the symbols and the DWARF to `debug_file`. `link` adds a .gnu_debuglink to it."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug_file], check=True)
    options = ["--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else [])]
    subprocess.run(["objcopy", *options, program], check=True)


def split_by_build_id(program, top="debug"):
    digits = build_id(program)
    folder = program.parent / top / ".build-id" / digits[:2]
    split_debug_info(program, folder / f"{digits[2:]}.debug")


def split_by_debug_link(folder):
    """A Way.after step that moves the debug information to FOLDER/symbols, with a debug link."""
    return lambda program: split_debug_info(program, program.parent / folder / "symbols", link=True)


def unstripped_copy(program):
    (program.parent / "debug").mkdir()
    shutil.copy(program, program.parent / "debug")
    subprocess.run(["strip", program], check=True)


def mini_debug_info(program):
    script = """objcopy --only-keep-debug ways mini; strip --strip-debug mini; xz mini
                strip ways; objcopy --add-section .gnu_debugdata=mini.xz ways"""
    shell(script, program.parent)


def shared_by_dwz(program):
    shell("cp ways twin; dwz -m common -M common ways twin", program.parent)


def renamed_jemalloc(prefix):
    """A shell command that makes own.a: jemalloc with prefixed symbols, as --with-jemalloc-prefix
    and Rust's jemalloc crate build it."""
    names = """malloc calloc realloc free memalign posix_memalign aligned_alloc valloc mallocx
               rallocx xallocx dallocx sdallocx""".split()
    renames = " ".join(f"--redefine-sym {name}={prefix}{name}" for name in names)
    return f"objcopy {renames} $(cc -print-file-name=libjemalloc_pic.a) own.a"


class Way(NamedTuple):
    """One way to build ways.c, and what its profile is expected to show."""

    compiler: str = "cc"
    flags: str = ""
    before: str = "true"  # A shell command to run before compiling.
    after: Callable[[Path], object] = lambda program: None  # Post-processes the built program.
    preload: str = ""  # The program's LD_PRELOAD.
    options: str = ""  # Extra options for the profiler.
    only_site: str = ""  # If set, the profile must show this call site and no other.
    has_lines: bool = True  # Whether frames get files and lines.
    reaches_entry: bool = True  # Whether stacks unwind as far as _start.

    def build(self, directory, name="ways"):
        command = f"{self.compiler} {' '.join(FLAGS)} {SOURCES}/ways.c -x none {self.flags} -o ways"
        shell(f"{self.before}; {command}", directory)
        program = (directory / "ways").rename(directory / name)
        self.after(program)
        return program


JEMALLOC = "-DWITH_JEMALLOC"
STATIC = "-Wl,-Bstatic {} -Wl,-Bdynamic -lm"
DEBUG_DIR = "--debug-dir debug"

WAYS = {
    # Binaries
    "pie": Way(),
    "no pie": Way(flags="-fno-pie -no-pie"),
    "static": Way(flags="-static"),
    "static pie": Way(flags="-static-pie"),
    "unoptimized": Way(flags="-O0"),
    "branch protection": Way(flags=CPU.branch_protection),
    "branch protection of clang": Way("clang", CPU.branch_protection),
    "gold": Way(flags="-fuse-ld=gold"),
    "clang and lld": Way("clang", "-fuse-ld=lld"),
    "gcc lto": Way(flags="-flto"),
    "clang lto": Way("clang", "-flto -fuse-ld=lld"),
    "dwarf 4": Way(flags="-gdwarf-4"),
    "dwarf 5": Way(flags="-gdwarf-5"),
    "compressed": Way(flags="-gz"),
    "debug frame": Way(flags=NO_EH_FRAME),
    "debug frame of clang, compressed": Way("clang", f"{NO_EH_FRAME} -gz"),
    "no dwarf": Way(flags="-g0", has_lines=False),
    # Debug files
    "build id": Way(after=split_by_build_id, options=DEBUG_DIR),
    "debug link": Way(after=split_by_debug_link(".")),
    "debug link with no build id": Way(
        flags="-Wl,--build-id=none", after=split_by_debug_link(".debug")
    ),
    "debug link under a directory": Way(after=split_by_debug_link("debug"), options=DEBUG_DIR),
    "debug frame in a debug file": Way(flags=NO_EH_FRAME, after=split_by_debug_link(".")),
    "static, with a whole copy": Way(flags="-static", after=unstripped_copy, options=DEBUG_DIR),
    "mini debug info": Way(after=mini_debug_info, has_lines=False),
    "static with mini debug info": Way(flags="-static", after=mini_debug_info, has_lines=False),
    "dwz": Way(after=shared_by_dwz),
    # Allocators
    "glibc c++": Way(CPP),
    "glibc c++ with branch protection": Way(CPP, CPU.branch_protection),
    "glibc c++ static": Way(CPP, "-static"),
    "musl": Way("musl-gcc", reaches_entry=False),
    "musl static": Way("musl-gcc", "-static", reaches_entry=False),
    "jemalloc": Way(CPP, f"{JEMALLOC} -ljemalloc"),
    "jemalloc preloaded": Way(CPP, preload="libjemalloc.so.2"),
    "jemalloc static": Way(CPP, f"{JEMALLOC} {STATIC.format('-ljemalloc_pic')}"),
    "je_ beside glibc": Way(
        flags=f"{JEMALLOC} -DPREFIX=je_ -DALSO_LIBC own.a -lm", before=renamed_jemalloc("je_")
    ),
    "_rjem_": Way(flags=f"{JEMALLOC} -DPREFIX=_rjem_ own.a -lm", before=renamed_jemalloc("_rjem_")),
    "tcmalloc": Way(CPP, "-DPREFIX=tc_ -ltcmalloc"),
    "tcmalloc preloaded": Way(CPP, preload="libtcmalloc_minimal.so.4"),
    "tcmalloc static": Way(CPP, STATIC.format("-ltcmalloc_minimal")),
    "mimalloc": Way(flags="-DWITH_MIMALLOC -DPREFIX=mi_ -lmimalloc"),
    "mimalloc preloaded": Way(CPP, preload="libmimalloc.so.2"),
    "own allocator": Way(
        flags="-DWITH_POOL",
        options="--alloc pool_take:size=2 --free pool_give:ptr=2",
        only_site="site_pool",
    ),
}
