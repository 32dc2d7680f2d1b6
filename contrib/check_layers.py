"""Checks the structure of the source against the layers that CMakeLists.txt declares.

usage: check_layers.py BUILD_DIRECTORY     (from the top of the tree, after a build)

It fails if
- a file includes a header, or calls a function, of a component that
  its own does not list under USES;
- a file includes the internal.h of another component;
- components use each other in a circle;
- source files call each other in a circle, as the symbols of their object files show.
"""

import graphlib
import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

ARCH = Path("arch") / platform.machine()
INCLUDE_PATH = [Path("."), Path("src"), ARCH, ARCH / "gate"]
SOURCE_FOLDERS = ["src", "arch", "symbols", "output"]
INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)

Graph = dict[str, set[str]]


class Component(NamedTuple):
    name: str
    folders: list[Path]
    uses: set[str]


def read_components(build: Path) -> list[Component]:
    """CMake writes a line for each: its name, its folders joined by commas, and what it uses."""
    lines = (line.split() for line in (build / "layers.txt").read_text().splitlines())
    return [
        Component(name, [Path(folder) for folder in folders.split(",")], set(uses))
        for name, folders, *uses in lines
    ]


def component_of(file: Path, components: list[Component]) -> Optional[Component]:
    """The innermost folder decides."""
    for folder in [file, *file.parents]:
        for component in components:
            if folder in component.folders:
                return component
    return None


def find_header(name: str, includer: Path) -> Optional[Path]:
    candidates = (folder / name for folder in [includer.parent, *INCLUDE_PATH])
    found = next((each for each in candidates if each.is_file()), None)
    return found.resolve().relative_to(Path.cwd()) if found else None


def check_includes(file: Path, components: list[Component]) -> Iterator[str]:
    own = component_of(file, components)
    if not own:
        yield f"{file}: is in no component; move it, or declare one in CMakeLists.txt"
        return
    for name in INCLUDE.findall(file.read_text()):
        header = find_header(name, file)
        other = component_of(header, components) if header else None
        if not header or not other:
            yield f"{file}: includes {name}, which is in no component"
        elif other != own and other.name not in own.uses:
            yield f"{file}: includes {name}, but {own.name} does not list {other.name} under USES"
        elif other != own and header.name == "internal.h":
            yield f"{file}: includes {name}, which is private to {other.name}"


def call_graph(build: Path) -> Graph:
    """For each of the tracer's source files, those that define the symbols that it uses."""
    defined_in: dict[str, str] = {}
    used: Graph = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if Path(entry["file"]).resolve().is_relative_to(build.resolve()):
            continue  # generated
        source = Path(entry["file"]).resolve().relative_to(Path.cwd())
        if source.parts[0] not in SOURCE_FOLDERS or Path(entry["directory"]) != build.resolve():
            continue
        object_file = re.findall(r" -o (\S+)", entry["command"])[0]
        if object_file.startswith(("tests/", "src/gate/")):
            continue
        listing = subprocess.check_output(["nm", "-gP", build / object_file], text=True)
        symbols = [line.split()[:2] for line in listing.splitlines()]
        used[str(source)] = {name for name, kind in symbols if kind == "U"}
        defined_in |= {name: str(source) for name, kind in symbols if kind != "U"}
    return {
        source: {defined_in[name] for name in names if name in defined_in}
        for source, names in used.items()
    }


def check_calls(calls: Graph, components: list[Component]) -> Iterator[str]:
    """A header can bring in the declarations of a component that the file does not include."""
    for caller, callees in sorted(calls.items()):
        own = component_of(Path(caller), components)
        for callee in sorted(callees):
            other = component_of(Path(callee), components)
            if own and other and other != own and other.name not in own.uses:
                yield f"{caller}: calls {callee}, but {own.name} does not list {other.name}"


def check_for_circle(graph: Graph, problem: str) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"{problem}: {' -> '.join(reversed(error.args[1]))}"


def find_problems(build: Path) -> Iterator[str]:
    components = read_components(build)
    for folder in SOURCE_FOLDERS:
        for file in sorted(Path(folder).rglob("*.[chS]")):
            yield from check_includes(file, components)
    uses = {component.name: component.uses for component in components}
    yield from check_for_circle(uses, "components use each other in a circle")
    calls = call_graph(build)
    yield from check_calls(calls, components)
    yield from check_for_circle(calls, "files call each other in a circle")


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    problems = list(find_problems(Path(sys.argv[1])))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
