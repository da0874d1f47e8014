"""`cache`: look at the cache, check it, move it and clear it."""

import json
from collections.abc import Iterator
from itertools import groupby

import click

from parallel_solver import Cache, Pool, format_bytes
from parallel_solver.cli.common import FAILED, PATH, cache_dir_option, examples, json_option, say
from parallel_solver.files.output import format_for, text_output
from parallel_solver.game.values import case_name, counted, printable


@click.group("cache", epilog=examples("parallel-solver cache info"))
@cache_dir_option
def command(cache_dir: str | None) -> None:
    """Inspect, verify, export, import, merge or clear the cache."""


def _cache(given: str | None) -> Cache:
    """--cache-dir may stand before the subcommand or after it."""
    parent = click.get_current_context().parent
    return Cache(given or (parent.params["cache_dir"] if parent else None))


@command.command(epilog=examples("parallel-solver cache info --json"))
@json_option
@cache_dir_option
def info(as_json: bool, cache_dir: str | None) -> None:
    """Show the cache's place, format, size and coverage."""
    facts = _cache(cache_dir).info()
    if as_json:
        print(json.dumps(facts))
        return
    print(f"place:   {facts['path']}\nformat:  {facts['format']}")
    print(f"size:    {format_bytes(facts['bytes'])}, {counted(facts['records'], 'record')}")
    if mid_game := facts["mid_game"]:
        print(f"         {facts['records'] - mid_game:,} of openings, {mid_game:,} mid-game")
    if len(facts["databases"]) > 1:
        print(f"         in {len(facts['databases']):,} databases")
    if facts["damaged"]:
        print(f"damaged: {counted(facts['damaged'], 'record')}")
    for table in facts["tables"]:
        if "error" in table:
            print(f"unusable: {printable(table['error'])}")
        else:
            game = case_name(Pool(table["pool"]), table["total"], table["rule"])
            lengths = ", with lengths" if table.get("lengths") else ""
            print(f"table:   {game}{lengths}, {format_bytes(table['bytes'])}")
    for version in facts["newer_formats"]:
        print(f"also here: a cache of format {version}, which this release leaves untouched")
    for path in facts["set_aside"]:
        print(f"set aside: {path}")
    if facts["coverage"]:
        print("\nTotals of the standard game that need no solving:")
    for line in _coverage_lines(facts["coverage"], facts["known"]):
        print(f"  {line}")


def _coverage_lines(stored: dict[int, int], known: dict[int, int]) -> Iterator[str]:
    """A line for each run of consecutive n that are all complete, or all incomplete."""

    def kind(n: int) -> str:
        return "stored" if n not in known else "complete" if known[n] == _totals(n) else "partial"

    for (_, how), run in groupby(
        enumerate(stored), lambda item: (item[1] - item[0], kind(item[1]))
    ):
        ns = [n for _, n in run]
        name = f"n={ns[0]}" if len(ns) == 1 else f"n={ns[0]}-{ns[-1]}"
        if how == "stored":
            state = f"{sum(stored[n] for n in ns):,} stored, and the closed forms"
        else:
            state = f"{sum(known[n] for n in ns):,} of {sum(map(_totals, ns)):,}"
        yield f"{name:<10} {state}{', complete' if how == 'complete' else ''}"


def _totals(n: int) -> int:
    return n * (n + 1) // 2


@command.command(epilog=examples("parallel-solver cache verify --sample 50"))
@click.option(
    "--sample", type=click.IntRange(0), default=20, help="Records to solve again. Default: 20."
)
@cache_dir_option
def verify(sample: int, cache_dir: str | None) -> int:
    """Check every checksum, and solve a sample again."""
    found = _cache(cache_dir).verify(sample)
    for problem in found.problems:
        print(printable(problem))
    engines = ", ".join(f"{count} by {name}" for name, count in sorted(found.confirmed.items()))
    tables = f" and {counted(found.tables, 'table')}" if found.tables else ""
    print(
        f"{counted(found.records, 'record')}{tables} checked, "
        f"{counted(len(found.problems), 'problem')}. "
        f"Of a sample of {found.sampled}, confirmed: {engines or 'none'}."
    )
    return FAILED if found.problems else 0


@command.command(epilog=examples("parallel-solver cache export states.txt"))
@click.argument("file", type=PATH)
@cache_dir_option
def export(file: str, cache_dir: str | None) -> None:
    """Write the cache to a text FILE."""
    format_for(file, ["txt"])
    cache = _cache(cache_dir)
    if not cache.directory.exists():
        say(f"warning: there is no cache at {cache.directory}")
    if file == "-":
        with text_output(file) as output:
            count, damaged = cache.export(output)
    else:
        count, damaged = cache.export(file)
    if damaged:
        say(f"warning: left out {counted(damaged, 'damaged record')}")
    if tables := cache.kept_tables():
        say(
            f"note: the export leaves out {counted(len(tables), 'kept table')}; to ship tables, "
            f"copy the folder {tables[0].parent} into the other cache"
        )
    say(f"Exported {counted(count, 'record')}.")


@command.command("import", epilog=examples("parallel-solver cache import states.txt"))
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@cache_dir_option
def import_(files: tuple[str, ...], cache_dir: str | None) -> None:
    """Merge exports into the cache: all of them, or nothing."""
    count, new = _cache(cache_dir).import_files(files)
    say(f"Imported {counted(count, 'record')}, of which {new:,} added something.")


@command.command(epilog=examples("parallel-solver cache merge"))
@cache_dir_option
def merge(cache_dir: str | None) -> None:
    """Fold other machines' idle databases into this machine's."""
    merged = _cache(cache_dir).merge()
    for reason in merged.left:
        say(f"warning: {printable(reason)}")
    databases = counted(merged.databases, "database")
    say(f"Merged {databases}, with {counted(merged.records, 'record')}.")


@command.command(epilog=examples("parallel-solver cache clear --tables --yes"))
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--tables", is_flag=True, help="Remove only the kept tables.")
@cache_dir_option
def clear(yes: bool, tables: bool, cache_dir: str | None) -> int:
    """Remove the solved states and the kept tables."""
    cache = _cache(cache_dir)
    directory = cache.directory
    what = "kept tables" if tables else "solved states and tables"
    try:
        yes = yes or click.confirm(f"Remove all {what} in {directory}?", err=True)
    except click.Abort as abort:  # click gives it for Ctrl-C and for the end of the input alike
        if not isinstance(abort.__context__, EOFError):
            raise
    if not yes:
        say("Nothing was removed. To clear without being asked, add --yes.")
        return FAILED
    cache.clear(only_tables=tables)
    say(f"Cleared the {what} in {directory}.")
    return 0
