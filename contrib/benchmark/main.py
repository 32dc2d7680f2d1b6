"""Prints what profiling costs, as Markdown. contrib/bench builds what this needs."""

import argparse
import contextlib
import functools
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import bounds
import children
import comparison
import events
import exact
import footprint
import inspection
import mappings
import methods
import naming
import page
import sampled
import serving
from rounds import ROUND_MS
from workloads import ALL_WORKLOADS, WORKLOADS, TargetDied, Workload


class Row(NamedTuple):
    name: str
    method: methods.Method
    slow: bool = False  # A slow row runs at most FEW_REPEATS times.


Tables = dict[str, tuple[str, Callable[[int], Iterable[footprint.Figure]]]]

ROWS = [
    Row("default options", sampled.ours),
    Row("never sampling", methods.ours("-r", "1000000G")),
    Row("`-r 512K`", methods.ours("-r", "512K")),
    Row("`-r 1`", exact.ours),
    Row("jemalloc's sampler, 512 KiB", methods.jemalloc),
    Row("`heaptrack -p`", exact.heaptrack),
    Row("trap, `-r 512K`", methods.ours("-r", "512K", "--breakpoints", "trap"), slow=True),
]
# The tables with a column for each workload.
GRIDS = {
    "exact": ("recording every call", exact.WORKLOADS, exact.measure),
    "events": ("events that stop a traced process", events.WORKLOADS, events.measure),
}
TABLES: Tables = {
    "events": ("a process of many threads", events.pauses),
    "sampled": ("default options, against their limits", sampled.measure),
    "footprint": ("with default options", footprint.measure),
    "inspect": ("reading a heap", inspection.measure),
    "mappings": ("mappings, with default options", mappings.measure),
    "naming": ("writing a large profile", naming.measure),
    "page": ("the HTML page, in headless Chromium", page.measure),
    "serving": ("with `--listen`", serving.measure),
    "soak": ("soak: the tracer of a busy `redis`, scraped every second", serving.soak),
}
TABLE_NAMES = sorted({*GRIDS, *TABLES, "children", "bounds"})
ONLY_BY_NAME = ["bounds", "soak"]
FEW_REPEATS = 3


def measure(method: methods.Method, workload: Workload, repeats: int) -> str:
    try:
        return method(workload, repeats).cell()
    except TargetDied:
        return methods.DIED


def print_row(cells: Iterable[str]) -> None:
    print("|", end="", flush=True)
    for cell in cells:
        print(f" {cell} |", end="", flush=True)
    print()


def print_head(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print_head(*titles)
    for cells in rows:
        print_row(cells)
    print()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("contrib/bench", description="Measures what profiling costs.")
    parser.add_argument("--runs", type=int, default=200, help="of each load of --row bounds")
    parser.add_argument(
        "--children",
        type=int,
        default=2000,
        help=f"of --row children (default 2000; {children.MANY_CHILDREN} take minutes)",
    )
    parser.add_argument(
        "--repeats",
        type=int,
        default=21,
        help="for each cell (default 21); exact, events and children take a third as many",
    )
    parser.add_argument("--row", default="", help=f"only rows with this text, or of {TABLE_NAMES}")
    workloads = [each.name for each in ALL_WORKLOADS]
    parser.add_argument("--workload", action="append", choices=workloads)
    parser.add_argument("--against", type=Path, help="only compare with this other cmemprof-attach")
    parser.add_argument("--rate", help="with --against, the -r of both builds")
    parser.add_argument("--bpftrace", action="store_true", help="add a row for uprobes")
    arguments = parser.parse_args()
    if min(arguments.repeats, arguments.runs) < 2:
        parser.error("a spread needs at least 2 repeats")
    if arguments.children < 1:
        parser.error("--children needs at least 1")
    if arguments.rate and not arguments.against:
        parser.error("--rate needs --against; without it, choose a rate's row with --row")
    if arguments.against:
        arguments.against = arguments.against.resolve()
        if not arguments.against.is_file():
            parser.error(f"{arguments.against} is not a file")
    return arguments


def print_ratios(rows: list[Row], workloads: list[Workload], repeats: int) -> None:
    print_head("median ratio, half its interquartile range", *(each.name for each in workloads))
    plain = []
    for workload in workloads:
        with workload.start({}) as target:
            plain.append(f"{min(target.cost(ROUND_MS) for _ in range(2)):,.0f} ns")
    print_row(["one unit, unprofiled", *plain])
    for row in rows:
        count = min(repeats, FEW_REPEATS) if row.slow else repeats
        print_row([row.name, *(measure(row.method, each, count) for each in workloads)])
    print()


def print_comparison(
    other: Path, rate: str | None, workloads: list[Workload], repeats: int
) -> None:
    title = f"with `-r {rate}`" if rate else "with default options"
    rows = comparison.measure(other, ["-r", rate] if rate else [], workloads, repeats)
    print_table([title, *comparison.TITLES], rows)


def print_tables(arguments: argparse.Namespace, wanted: list[Workload]) -> None:
    """With --workload, a table that has no column for it is printed only if --row names it."""

    def is_chosen(name: str) -> bool:
        return arguments.row == name or not (arguments.row or wanted or name in ONLY_BY_NAME)

    for name, (title, usual, grid) in GRIDS.items():
        workloads = [each for each in usual if each in (wanted or usual)]
        if workloads and arguments.row in ("", name):
            titles = [title, *(each.name for each in workloads)]
            print_table(titles, grid(workloads, arguments.repeats))
        elif arguments.row == name:
            sys.exit(f"--row {name} takes --workload {', '.join(each.name for each in usual)}")
    following = functools.partial(children.measure, arguments.children)
    tables: Tables = {"children": ("following children", following)}
    for name, (title, figures) in (TABLES | tables).items():
        if is_chosen(name) and not (wanted and name in GRIDS):
            print_table([title, "measured"], figures(arguments.repeats))
    if is_chosen("bounds"):
        print_table(bounds.TITLES, bounds.measure(arguments.runs))


def main() -> None:
    arguments = parse_arguments()
    uprobes = [Row("bpftrace uprobes, counting", methods.bpftrace, slow=True)]
    rows = [row for row in ROWS + uprobes * arguments.bpftrace if arguments.row in row.name]
    if not rows and arguments.row not in TABLE_NAMES:
        sys.exit(f"no row has the text {arguments.row!r}: see contrib/bench --help")
    wanted = [each for each in ALL_WORKLOADS if each.name in (arguments.workload or [])]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if arguments.against:
            workloads = wanted or ALL_WORKLOADS
            print_comparison(arguments.against, arguments.rate, workloads, arguments.repeats)
            return
        if rows:
            print_ratios(rows, wanted or WORKLOADS, arguments.repeats)
        print_tables(arguments, wanted)


main()
