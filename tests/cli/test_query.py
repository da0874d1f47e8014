import json
from subprocess import PIPE

from tests.support import WINDOWS, run, started


def replies(text, *options):
    return [json.loads(line) for line in run("query", *options, stdin=text).stdout.splitlines()]


def test_each_reply_comes_before_the_next_line_is_sent(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with started("query", "--jobs", 2, stdin=PIPE) as process:
        for line, source in ("18 79", "blocks"), ("18 79", "cache"), ("10 11", "rule"):
            print(line, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["source"] == source
        assert process.communicate()[0] == ""
    assert process.returncode == 0


def test_every_form_of_line_gives_what_solve_gives():
    options = "--all-moves", "--length", "--rule", "exact", "--no-cache"
    expected = json.loads(run("solve", "1-4x2", 15, "--used", "3,1", "--json", *options).stdout)
    lines = [
        "\ufeff1-4x2 15 3 1" + ("\n" if WINDOWS else "\r\n"),  # Windows adds the \r
        " 1-4x2\t15  3,1\n",
        '{"pool": [1, 1, 2, 2, 3, 3, 4, 4], "total": 15, "used": [3, 1], "id": 7}',
    ]
    found = replies("".join(lines), *options)
    assert [reply | {"seconds": 0} for reply in found] == [expected | {"seconds": 0}] * 3
    assert replies('{"n": 5, "total": 9, "rule": "misere"}', *options)[0]["rule"] == "misere"


def test_a_bad_line_gives_an_error_and_the_rest_go_on():
    causes = {
        "": "POOL TOTAL",
        "ten 11": "cannot read 'ten'",
        "10 40 3 3": "used 2 times",
        '{"n": 10': "not valid JSON",
        '{"n": 10}': "needs n (or pool) and total",
        '{"n": 10, "total": 4.5}': "whole number",
        '{"n": {}, "total": 4}': "pool",
        '{"n": 10, "total": 40, "rule": 3}': "rule must be",
        '{"n":' * 100_000: "not valid JSON",
    }
    *errors, unknown = replies("\n".join([*causes, "30 300"]), "--cached-only")
    for reply, cause in zip(errors, causes.values(), strict=True):
        assert list(reply) == ["error"]
        assert cause in reply["error"]
    assert unknown["outcome"] == "unknown"
