"""Reads cases from a file in whatever shape people keep them: one module for each shape."""

from parallel_solver.errors import InputError
from parallel_solver.files.reading import json_cases, pairs, statement, table
from parallel_solver.files.reading.entries import CaseFile, Entry
from parallel_solver.files.reading.text import read_lines

__all__ = ["CaseFile", "Entry", "read_cases"]


def read_cases(path: str, all_moves: bool = False, results: bool = False) -> CaseFile:
    """Read and check a whole file, or standard input for `-`.

    With `results`, an entry's expected answer is the file's own `outcome`.
    """
    cases = CaseFile(all_moves, results)
    try:
        lines = read_lines(path)
        shape = next(s for s in (json_cases, table, statement, pairs) if s.recognises(lines))
        shape.read(lines, cases)
        if not cases.entries and not cases.has_header:
            raise InputError("there are no cases in it")
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None
    return cases
