import csv
import json
from collections import namedtuple

import pandas as pd
import pytest

from parallel_solver import InputError, Pool
from tests.support import run


@pytest.fixture
def asked(make_solver):
    def asked(cases, **options):
        results = make_solver(n_jobs=1).solve_many(cases, **options)
        return [(result.pool, result.total, result.used, result.rule) for result in results]

    return asked


@pytest.mark.parametrize(
    ("case", "pool", "used", "rule"),
    [
        ({"pool": Pool([2, 3, 9]), "total": 12}, "2,3,9", (), "misere"),
        ({"pool": [2, 3, 9], "n": 3, "total": 12, "used": [2]}, "2,3,9", (2,), "misere"),
        ({"pool": "1-3x2", "n": "", "total": "12", "rule": "Exact"}, "1-3x2", (), "exact"),
        ({"n": "1..6", "total": 12, "used": None, "rule": None, 7: "extra"}, "6", (), "misere"),
        ({"n": [2, 3, 9], "total": 12, "note": "an extra"}, "2,3,9", (), "misere"),
        (
            {"maxChoosableInteger": "6,0", "Desired Total": 12.0, "taken": "1 2"},
            "6",
            (1, 2),
            "misere",
        ),
        (
            {"n": 6, "pool": pd.NA, "total": 12, "used": 3.0, "rule": float("nan")},
            "6",
            (3,),
            "misere",
        ),
        (("1-3x2", 12), "1-3x2", (), "misere"),
    ],
)
def test_the_forms_of_a_case(case, pool, used, rule, asked):
    assert asked([case], rule="misere") == [(pool, 12, used, rule)]


def test_results_can_be_asked_again(asked, make_solver, tmp_path):
    given = 'pool,total,used,rule\n"2,3,9",12,,exact\n10,40,3 7,\n5x1,3,,\n10,40,3,\n'
    wanted = [("2,3,9", 12, (), "exact"), ("10", 40, (3, 7), "reach")]
    wanted += [("5x1", 3, (), "reach"), ("10", 40, (3,), "reach")]
    for name in "r.csv", "r.jsonl":
        run("batch", "-", "--out", tmp_path / name, stdin=given)
    assert asked(csv.DictReader(given.splitlines())) == wanted
    assert asked(csv.DictReader((tmp_path / "r.csv").read_text().splitlines())) == wanted
    assert asked(map(json.loads, (tmp_path / "r.jsonl").read_text().splitlines())) == wanted
    assert asked(pd.read_csv(tmp_path / "r.csv").to_dict("records")) == wanted
    assert asked(make_solver(n_jobs=1).solve_many(wanted), rule="misere") == wanted


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"n": 10}, "a case needs n .* and total"),
        ({"n": None, "total": 3}, "n is missing"),
        ({"n": 10, "total": float("nan")}, "total is missing"),
        ({"n": 10, "total": 1.5}, "total must be a whole number"),
        ({"n": True, "total": 1}, "n must be a whole number"),
        ({"n": "1,000", "total": 1}, "n '1,000' is ambiguous"),
        ({"n": 10, "pool": "1-6x4", "total": 3}, "n is 10, but the pool"),
        ({"max": 10, "N": 9, "total": 3}, "both 'max' and 'N'"),
        ({"n": "18", "total": "79", None: ["5"]}, "the row has more values than columns"),
        ({"n": 10, "total": 3, "target": 3}, "both 'total' and 'target'"),
        ({"n": 10, "total": 40, "usd": [3, 7]}, "'usd'"),
        ({"n": 10, "total": 11, "variant": "misere"}, "'variant' holds only names of rules"),
        ((10, "11"), "total must be a whole number"),
        ((10.0, 11), "n must be a whole number"),
    ],
)
def test_a_broken_case_is_named(case, cause, asked):
    with pytest.raises(InputError, match=rf"cases\[1\]: {cause}"):
        asked([(1, 1), case])


def test_rows_that_have_the_names_of_a_case_are_read_by_name(asked):
    frame = pd.DataFrame({"total": [11], "Taken (ms)": [3], "n": [10]})
    named = [
        *frame.itertuples(index=False),
        *frame.itertuples(),
        *(row for _, row in frame.iterrows()),
        *frame.to_records(),
        {"id": 1, "input": "10, 11"},
        namedtuple("Pair", "size goal_sum")(10, 11),
    ]
    assert asked(named) == [("10", 11, (), "reach")] * 6
