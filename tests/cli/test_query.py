import json
import os
import random
import select
import signal
from subprocess import PIPE

import pytest
from psutil import TimeoutExpired

from tests.support import (
    WINDOWS,
    best,
    in_shell,
    known,
    move_values,
    needs_c,
    needs_linux,
    needs_unix,
    python,
    reference,
    run,
    started,
    terminal,
)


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
        '{"pool": [1, 1, 2, 2, 3, 3, 4, 4], "total": 15, "used": [3, 1]}',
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
        assert (list(reply), reply["code"]) == (["error", "code"], "bad_input")
        assert cause in reply["error"]
    assert unknown["outcome"] == "unknown"


def ask(*requests, options=()):
    return replies("\n".join(map(json.dumps, requests)), *options)


def test_the_id_is_copied_into_answers_and_errors():
    ids = [7, "a", None, 1.5, [1, {"id": False}]]
    cases = {"n": 10, "total": 11}, {"n": 10}, {"n": 10, "total": 15, "used": [7, 8]}
    found = ask(*(case | {"id": value} for case in cases for value in ids))
    assert [reply["id"] for reply in found] == ids * 3
    assert [reply.get("code") for reply in found[::5]] == [None, "bad_input", "game_over"]
    assert replies('{"id": 1e999, "n": 10, "total": 11}')[0].keys() == {"error", "code"}


def test_a_requests_options_take_the_place_of_the_commands():
    case, every = {"n": 10, "total": 40, "used": [3, 7]}, ("all_moves", "length", "explain")
    on, off = case | dict.fromkeys(every, True), case | dict.fromkeys(every, False)
    flags = "--all-moves", "--length", "--explain"
    found = ask(on, case) + ask(case, off, options=flags)
    shown = [(reply["winning_moves"], reply["plies"], "explanation" in reply) for reply in found]
    assert shown == [([6], 7, True), (None, None, False)] * 2
    hard = {"n": 50, "total": 700}
    late, bad = ask(hard | {"timeout": 0.05}, hard | {"timeout": 0}, options=["--memory", "64M"])
    assert ("within 0.05 s" in late["reason"], bad["code"]) == (True, "bad_input")


def test_what_cannot_be_used_is_refused_by_name():
    causes = {
        '"usd": [3, 7]': ["'usd'", "'used'"],
        '"moves": [3, 7]': ["'moves'", "'used'"],
        '"timout": 1': ["'timout'", "'timeout'"],
        '"expected": true': ["'expected'"],
        '"length": "very"': ["length", "'very'"],
        '"timeout": true': ["timeout"],
        '"used": Infinity': ["Infinity"],
        '"used": [3], "used": [3]': ["both 'used' and 'used'"],
        '"goal": 40': ["both 'total' and 'goal'"],
        '"review": [1], "explain": true': ["explain"],
    }
    found = replies("".join(f'{{"id": 1, "n": 10, "total": 40, {keys}}}\n' for keys in causes))
    for reply, words in zip(found, causes.values(), strict=True):
        assert (reply["id"], reply["code"]) == (1, "bad_input")
        assert all(word in reply["error"] for word in words)


def test_keys_and_values_are_read_as_batch_reads_them():
    case = {"maxChoosableInteger": "10", "Desired Total": 40.0, "rule": None}
    solved, reviewed, late = ask(
        case | {"taken": "3,7", "allMoves": "true"},
        case | {"used": ["3", 7.0], "review": "6,1"},
        {"n": 50, "total": 700, "timeout": "0.05"},
    )
    assert (solved["used"], solved["winning_moves"]) == ([3, 7], [6])
    assert [move["verdict"] for move in reviewed["review"]] == ["winning", "lost"]
    assert "within 0.05 s" in late["reason"]


def test_a_list_is_a_pool_a_total_and_perhaps_the_used_numbers():
    found = ask([10, 40], [10, 40, [3, 7]], [[2, 3], 5], [10, 40, 3], [10, 11, "misere"])
    assert [(r["pool"], r["used"]) for r in found[:3]] == [("10", []), ("10", [3, 7]), ("2,3", [])]
    assert [reply["code"] for reply in found[3:]] == ["bad_input"] * 2


def test_every_kind_of_line_end_gets_its_reply_at_once():
    with started("query", stdin=PIPE, text=False) as process:
        for total, end in enumerate([b"\r", b"\r\n", b"\n", b"\r\r\n", b"\r"], 11):
            os.write(process.stdin.fileno(), b"10 %d%s" % (total, end))
            assert json.loads(process.stdout.readline())["total"] == total
        assert process.communicate(b"\n")[0] == b""


def test_threads_answer_every_request_once():
    cases = [case for case in known() if case[0] in (13, 14)]
    requests = ({"id": case, "n": case[0], "total": case[1], "all_moves": True} for case in cases)
    found = ask(*requests, options=["--threads", 4])
    answers = sorted((tuple(r["id"]), (r["outcome"], tuple(r["winning_moves"]))) for r in found)
    assert answers == [(case, known()[case]) for case in cases]


@pytest.mark.slow
@needs_unix
@pytest.mark.parametrize("ending", ["Ctrl-C", "closed pipe"])
@pytest.mark.parametrize(("threads", "jobs"), [(1, 1), (4, 1), (4, 2)])
def test_a_slow_request_holds_up_neither_the_others_nor_the_end(threads, jobs, ending):
    options = "--threads", threads, "--jobs", jobs, "--memory", "400M", "--timeout", 300
    with started("query", *options, "--verbose", stdin=PIPE) as process:
        small = [f"18 {total}" for total in range(60, 160)] if threads > 1 else []
        waiting = ["50 700"] * 9
        print("50 700", *small, *waiting, sep="\n", file=process.stdin, flush=True)
        assert {json.loads(process.stdout.readline())["n"] for _ in small} <= {18}
        next(line for line in process.stderr if "for at most 3e+02 s" in line)
        if ending == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
            assert process.stdout.read() == ""
        else:
            process.stdout.close()
        assert process.wait(30) == (130 if ending == "Ctrl-C" else 0)
        assert "Traceback" not in process.stderr.read()


@pytest.mark.slow
@needs_unix
def test_requests_wait_in_the_pipe_while_nobody_reads_the_replies():
    with started("query", "--threads", 4, stdin=PIPE, text=False) as process:
        os.set_blocking(process.stdin.fileno(), False)
        sent = 0
        while select.select([], [process.stdin], [], 2)[1]:
            sent += os.write(process.stdin.fileno(), b"10 11\n" * 80)
            assert sent < 1_000_000
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


@needs_linux
def test_a_process_that_may_start_no_thread():
    script = """
        import threading
        from parallel_solver.cli import main

        threading.stack_size(1 << 50)  # more than any system gives
        main()
    """
    replies = python(script, "query", "--threads", 3, stdin="10 11\n18 79\n").stdout.splitlines()
    assert [json.loads(reply)["outcome"] for reply in replies] == ["loss", "win"]


def test_the_options_are_the_defaults_of_each_request():
    reply = json.loads(run("query", "--length", "--rule", "misere", stdin="4 7").stdout)
    assert (reply["rule"], reply["outcome"], reply["plies"]) == ("misere", "win", 4)
    assert json.loads(run("query", "--cached-only", stdin="18 79").stdout)["outcome"] == "unknown"


@pytest.mark.slow
@needs_linux
@needs_c
def test_many_threads_read_a_table_that_is_larger_than_their_address_space():
    run("table", 32, 397)
    chance = random.Random(32)
    asked = "".join(f"[32, 397, {chance.sample(range(1, 33), 6)}]\n" for _ in range(300))
    limited = in_shell('ulimit -v 500000 && exec "$@"')
    said = run("query", "--threads", 16, "--cached-only", stdin=asked, prefix=limited).stdout
    assert [json.loads(line).get("reason", "error") for line in said.splitlines()] == [None] * 300


@needs_unix
def test_it_waits_on_streams_that_do_not_block_and_needs_no_standard_error():
    (requests, to_query), (from_query, answers), (_, errors) = pipes = [os.pipe() for _ in "123"]
    for end in requests, answers, errors:
        os.set_blocking(end, False)
    os.write(errors, bytes(1 << 20))  # which fills it
    os.set_blocking(errors, True)
    with (
        started("query", stdin=requests, stdout=answers, stderr=errors) as process,
        open(from_query, closefd=False) as replies,
    ):
        os.write(to_query, b'{"n": 40, "total": 610, "timeout": 0.6}\n')
        assert json.loads(replies.readline())["outcome"] == "unknown"
        os.write(to_query, b"10 11\n" * 2000)  # more replies than a pipe holds
        with pytest.raises(TimeoutExpired):
            process.wait(0.5)
        assert {json.loads(replies.readline())["outcome"] for _ in range(2000)} == {"loss"}
    for pipe in pipes:
        for end in pipe:
            os.close(end)


def test_a_plain_line_may_have_its_pool_in_brackets():
    assert replies("[2-9] 20\n")[0]["pool"] == "2-9"


def test_the_best_move_and_the_winner():
    asked = [
        {"n": 14, "total": 64, "best_move": True},
        {"n": 50, "total": 700, "bestMove": True, "timeout": 0.05},
        {"n": 10, "total": 15, "used": [8, 7], "best_move": True},
        {"n": 10, "total": 11},
    ]
    won, unknown, over, plain = replies("\n".join(map(json.dumps, asked)))
    assert (won["best_move"], won["plies"]) == (reference(14, 64, length=True).winning_move, None)
    assert (unknown["outcome"], unknown["best_move"]) == ("unknown", None)
    assert (over["code"], over["winner"], "best_move" in plain) == ("game_over", "second", False)


def test_a_requests_timeout_is_for_its_review():
    request = json.dumps({"n": 40, "total": 610, "review": [1], "timeout": 0.1})
    with started("query", "--engine", "search", stdin=PIPE) as process:
        assert "unknown" in process.communicate(request, timeout=30)[0]


def test_requests_are_in_utf_8_whatever_the_locale():
    request = '{"id": "\u0416\u00e9", "n": 10, "total": 11}'
    done = run("query", stdin=request, env={"LC_ALL": "C", "PYTHONIOENCODING": "cp1252"})
    assert json.loads(done.stdout)["id"] == "\u0416\u00e9"


def test_a_finished_game_names_its_winner_or_null():
    found = ask([10, 9, [9]], [2, 9, [1, 2]], {"n": 10, "total": 9, "used": [9], "rule": "misere"})
    assert [reply["winner"] for reply in found] == ["first", None, "second"]
    assert {reply["code"] for reply in found} == {"game_over"}


def test_a_request_that_fails_says_so_and_the_rest_go_on():
    script = """
        import parallel_solver, parallel_solver.cli
        errors = [parallel_solver.WorkerError("lost"), OSError("broken"), MemoryError()]
        def solve(*arguments, **options):
            raise errors.pop()
        parallel_solver.Solver.solve = solve
        parallel_solver.cli.main()
    """
    said = python(script, "query", stdin='{"id": 0, "n": 10, "total": 11}\n' * 3).stdout
    found = map(json.loads, said.splitlines())
    assert [(r["id"], r["code"], bool(r["error"])) for r in found] == [(0, "failed", True)] * 3


def test_the_best_move_heeds_the_position_and_the_rule():
    cases = [(total, rule) for total in range(8, 24) for rule in ("reach", "misere")]
    found = ask(
        *({"n": 7, "total": t, "used": [2], "rule": r, "best_move": True} for t, r in cases)
    )
    for (total, rule), reply in zip(cases, found, strict=True):
        values = move_values((1, 3, 4, 5, 6, 7), total - 2, rule)
        assert values[reply["best_move"]] == best(values)
    assert "best_move" not in ask({"n": 7, "total": 9, "best_move": False})[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "slow", "overtakes"),
    [([], 1, False), (["--threads", 2], 2, False), (["--threads", 3], 2, True)],
)
def test_no_more_requests_are_answered_at_once_than_there_are_threads(options, slow, overtakes):
    hard = [{"n": 30, "total": 300 + k, "timeout": 1} for k in range(slow)]
    found = ask(*hard, [5, 16], options=[*options, "--engine", "reference", "--jobs", 1])
    assert (len(found), found[0]["outcome"]) == (slow + 1, "draw" if overtakes else "unknown")


def test_a_requests_timeout_takes_the_place_of_the_commands():
    case = {"n": 18, "total": 79}
    late, reviewed, in_time, reviewed_in_time = ask(
        case,
        case | {"review": [15]},
        case | {"timeout": 300},
        case | {"review": [15], "timeout": 300},
        # A faster engine could finish within one tick of Windows' clock.
        options=["--timeout", 1e-9, "--no-cache", "--engine", "reference"],
    )
    assert (late["outcome"], reviewed["review"][0]["verdict"]) == ("unknown", "unknown")
    assert (in_time["outcome"], reviewed_in_time["review"][0]["verdict"]) == ("win", "winning")


@pytest.mark.slow
def test_progress_shows_only_on_a_terminal(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    query = "query", "--engine", "reference", "--jobs", 1
    assert run(*query, "--timeout", 0.6, stdin="30 300\n").stderr == ""
    master, slave = terminal()
    with started(*query, "--timeout", 20, stdin=PIPE, stderr=slave) as process:
        print("30 300", file=process.stdin, flush=True)
        shown = b""
        while b"solving" not in shown:
            assert select.select([master], [], [], 10)[0]
            shown += os.read(master, 1000)
    os.close(master)
    os.close(slave)
