"""Pickles and case files that release 1.0 read, and that later changes could have shut out."""

import dataclasses
import pickle
import re

import pytest

from parallel_solver import MoveLength, Outcome, Pool, Rule, Solver
from tests.support import DATA, rows, run


def test_pickled_values_load():
    result, *others = pickle.loads((DATA / "formats/values-1.0.pickle").read_bytes())
    assert others == [Pool.parse("1-3x2"), Pool(9), Rule.EXACT]
    assert others[0].numbers == (1, 1, 2, 2, 3, 3)
    with Solver(cache=False) as solver:
        today = solver.solve(6, 8, all_moves=True, length=True)
    assert result == dataclasses.replace(today, seconds=result.seconds, source=result.source)
    assert result.outcome is Outcome.WIN
    assert type(result.move_lengths[0]) is MoveLength
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("name", ["want", "Wanted", "ans"])
def test_other_text_in_a_newer_answer_column_is_carried_through(name):
    cases = f"n,total,{name}\n9,10,to be decided\n6,8,true\n6,9,2\n"
    done = run("batch", "-", stdin=cases)
    assert [row[name] for row in rows(done.stdout)] == ["to be decided", "true", "2"]
    assert "1 expected answer" in done.stderr
    assert re.search("was not checked: lines? 2, 4", done.stderr)
    assert "line 5" in run("batch", "-", stdin=f"{cases}9,10,true\n", code=1).stderr


@pytest.mark.parametrize("names", ["ans,outcome", "want,outcome", "want,answer", "wanted,output"])
def test_a_newer_answer_column_does_not_hide_an_older_one(names):
    done = run("batch", "-", stdin=f"n,total,{names}\n9,10,see above,win\n", code=1)
    assert "expected win, but it is a loss" in done.stderr
