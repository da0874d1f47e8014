"""What the experiments share: their common arguments, their errors and their record."""

import argparse
import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_solver import InputError, LimitError, Outcome, Result, Solver, SolverError
from parallel_solver.files.output import format_for, text_output
from parallel_solver.files.writers import RESULT_FORMATS, TABLE_SEPARATORS
from provenance import describe_run

Experiment = Callable[[Solver, argparse.Namespace], int | None]  # it may return an exit code


def arguments(description: str, out: str, max_n: int | None = None) -> argparse.ArgumentParser:
    """A parser with the arguments that every experiment takes."""
    parser = argparse.ArgumentParser(description=description)
    if max_n:
        parser.add_argument("--max-n", type=positive, default=max_n, help=f"default: {max_n}")
    default = Path("experiment-results", out)
    parser.add_argument("--out", type=Path, default=default, help=f"default: {default}")
    parser.add_argument("--jobs", type=int, help="worker processes")
    parser.add_argument("--cache-dir", help="where the cache lives")
    return parser


def positive(text: str) -> int:
    """An argument that counts something."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def decided(results: Iterable[Result]) -> Iterator[Result]:
    """The results, up to one that is `unknown`: that is an error, as it would skew a finding."""
    for result in results:
        if result.outcome is Outcome.UNKNOWN:
            raise LimitError(f"n={result.n}, total {result.total}: {result.reason}")
        yield result


def write_rows(out: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table in the format that its name asks for."""
    kind = format_for(out, RESULT_FORMATS)
    with text_output(str(out)) as file:
        if kind in TABLE_SEPARATORS:
            table = csv.writer(file, delimiter=TABLE_SEPARATORS[kind], lineterminator="\n")
            table.writerow(names)
            table.writerows(rows)
            return
        records = [dict(zip(names, row, strict=True)) for row in rows]
        for value in [records] if kind == "json" else records:
            print(json.dumps(value), file=file)


def run(
    experiment: Experiment, parser: argparse.ArgumentParser, formats: Sequence[str] = RESULT_FORMATS
) -> None:
    """Run it, and write the version, arguments and machine to OUT with the suffix .run.json.

    `formats` are those in which it can write OUT.
    """
    args = parser.parse_args()
    try:
        format_for(args.out, formats)
        args.out.parent.mkdir(parents=True, exist_ok=True)
        with Solver(cache_dir=args.cache_dir, n_jobs=args.jobs, progress=True) as solver:
            exit_code = experiment(solver, args)
        _record_of(args.out).write_text(json.dumps(describe_run(args), indent=2))
    except (SolverError, OSError) as error:
        parser.exit(2 if isinstance(error, InputError) else 1, f"error: {error}\n")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"Wrote {args.out}", file=sys.stderr)
    sys.exit(exit_code)


def _record_of(out: Path) -> Path:
    """a.run.json for a.csv, or a.csv.run.json if the first holds anything but its own record."""
    record = out.with_suffix(".run.json")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if Path(json.loads(record.read_text())["arguments"]["out"]).name == out.name:
            return record
    return out.with_name(f"{out.name}.run.json") if record.exists() else record
