import io
import os
import random
import re

import pytest
from hypothesis import given, settings

from parallel_solver import Pool
from parallel_solver.cli.play import command
from tests.support import best, left_after, move_values, positions, run, started, terminal


def test_hint_undo_and_bad_entries():
    entries = "undo\n11\nseven\n\n3\n3\nhint\nundo\nquit\n"
    output = run("play", 10, 40, stdin=entries).stdout
    assert "There is nothing to undo." in output
    assert "11 is not in the pool." in output
    assert "3 is used up." in output
    assert output.count("Type a number from the pool") == 2
    assert "Every move loses" in output
    assert output.count("Pool: 1 2 3 4 5 6 7 8 9 10\nSum: 0 of 40") == 2
    assert output.endswith("Goodbye.\n")


def test_endings():
    assert run("play", 10, 40).stdout.endswith("Goodbye.\n")
    assert run("play", 10, 9, stdin="hint\n10\n").stdout.endswith("The sum is 10. You win.\n")
    assert run("play", 10, 9, "--rule", "exact", stdin="10\n").stdout.endswith("I win.\n")
    assert run("play", 2, 9, "--second", stdin="2\n").stdout.endswith("a draw.\n")
    assert "I pick 1." in run("play", 10, 100, "--rule", "reuse", "--second").stdout
    assert "up to 4,096 numbers" in run("play", 5000, 100, code=2).stderr
    assert "cannot play" in run("play", 50, 700, "--timeout", 0.1, code=3).stderr


def test_the_computer_always_makes_a_best_move(monkeypatch, capsys):
    @settings(max_examples=80)
    @given(positions(most=8))
    def plays_perfectly(position):
        pool, total, _, rule = position
        chance, second = random.Random(total), total % 2
        entries = "".join(f"{chance.choice(pool)}\n" for _ in range(2000))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(entries.encode())))
        arguments = [Pool(pool).text, str(total), "--rule", rule, "--no-cache"]
        command.main(arguments + ["--second"] * second, standalone_mode=False)
        output = capsys.readouterr().out
        numbers, remaining, has_won = left_after(pool, (), rule), total, False
        for mine, yours in re.findall(r"I pick (\d+)|Your move: (\d+)\n(?!\d+ is )", output):
            move, values = int(mine or yours), move_values(numbers, remaining, rule)
            if mine:
                assert values[move] == best(values)
                has_won |= values[move][0] == "win"
            numbers, remaining = left_after(numbers, [move], rule), remaining - move
        assert remaining <= 0 or not numbers
        assert not has_won or output.endswith("I win.\n")

    plays_perfectly()


def test_starting_from_a_position():
    output = run("play", 10, 40, "--used", "3,7,1", stdin="undo\n7\n2\nundo\nundo\n").stdout
    assert output.count("Pool: 2 4 5 6 8 9 10\nSum: 11 of 40") == 2
    assert (output.count("nothing to undo"), output.count("7 is used up")) == (2, 1)
    assert "I pick 6." in run("play", 10, 40, "--used", "3,7", "--second").stdout
    assert "already over" in run("play", 10, 15, "--used", "8,7", code=2).stderr


@pytest.mark.parametrize(
    "game",
    [
        "100 1010",
        "1000 500000",
        "101 5050 --second",
        "100 1011 --rule misere",
        "99 4900 --rule exact",
    ],
)
@pytest.mark.slow
def test_a_game_that_only_a_proof_decides_is_won_to_the_end(game):
    n, chance = int(game.split()[0]), random.Random(0)
    entries = "hint\n" + "".join(f"{number}\n" for number in chance.sample(range(1, n + 1), n))
    output = run("play", *game.split(), stdin=entries).stdout
    assert ("Every move loses.\n" in output, "blunder" in output) == (True, False)
    assert output.endswith("I win.\n")


def test_a_position_that_cannot_be_decided_can_be_undone():
    output = run("play", 101, 1010, stdin="hint\n7\n8\nundo\n101\n").stdout
    assert "Pick 101: it wins.\n" in output
    assert (output.count("I cannot decide"), output.count("Type undo or quit.")) == (1, 2)
    assert (output.count("Sum: 0 of 1010"), output.count("I pick")) == (2, 1)
    assert run("play", 101, 1010, stdin="7\n", code=3).stdout.endswith("Goodbye.\n")


def test_the_first_blunder_is_named_at_the_end():
    output = run("play", 10, 12, stdin="1\n4\n").stdout
    assert "was move 3: at the sum 3 you picked 4, and 10 would have won" in output
    output = run("play", 10, 40, "--used", "3,7", stdin="1\n2\n4\n5\n6\n8\n9\n10\n").stdout
    assert "was move 1: at the sum 10 you picked 1, and 6 would have won" in output
    assert "blunder" not in run("play", 10, 11, stdin="1\n").stdout


def test_the_computer_holds_out_as_long_as_it_can_and_so_does_a_hint():
    numbers = (1, 2, 3, 4, 5, 6, 7, 8)
    total, values = next(
        (total, values)
        for total in range(1, 36)
        if best(values := move_values(numbers, total, "exact"))[0] == "loss"
        and values[1] != best(values)
    )
    output = run("play", 8, total, "--rule", "exact", "--second").stdout
    move = int(re.search(r"I pick (\d+)", output)[1])
    assert values[move] == best(values)
    hint = run("play", 8, total, "--rule", "exact", "--no-cache", stdin="hint\n").stdout
    assert f"{move} holds out longest, for {best(values)[1]} plies" in hint


def test_the_arrow_keys_edit_an_entry():
    pytest.importorskip("readline")
    master, slave = terminal()
    with started("play", 10, 12, stdin=slave, stdout=slave) as process:
        said = b""
        while b"Your move" not in said:
            said += os.read(master, 1000)
        os.write(master, b"0\x1b[D1\n")  # 0, left, 1
        while b"I pick" not in said and b"from the pool" not in said:
            said += os.read(master, 1000)
        assert b"I pick" in said
        process.wait(60)
    os.close(master)
    os.close(slave)


def test_a_hint_names_the_quickest_win():
    assert "Pick 6: it wins in 7 plies" in run("play", 10, 40, "--used", "3,7", stdin="hint").stdout


def test_quit_ends_the_game_and_gives_3_only_where_it_is_undecided():
    assert "I pick" not in run("play", 10, 40, stdin="quit\n3\n").stdout
    run("play", 101, 1010, stdin="7\nquit\nundo\n", code=3)
    run("play", 101, 1010, stdin="7\nundo\nquit\n")


def test_undo_takes_back_one_move_of_yours_and_its_reply():
    output = run("play", 10, 100, "--rule", "reuse", "--second", stdin="3\n3\n" + "undo\n" * 3)
    assert re.findall(r"Sum: (\d+)", output.stdout) == ["1", "12", "23", "12", "1"]
    assert output.stdout.count("nothing to undo") == 1


@pytest.mark.parametrize("start", [["--second"], ["--used", 1]])
def test_the_second_player_is_told_of_a_win_or_a_blunder(start):
    """After a first move of 1, picking 3 wins and picking the other 1 loses."""
    game = "play", "1,1,3", 4, *start
    assert run(*game, stdin="3\n1\n").stdout.endswith("You win.\n")
    output = run(*game, stdin="1\n").stdout
    number = 2 if "--second" in start else 1  # as `review` counts, after the used numbers
    assert f"was move {number}: at the sum 1 you picked 1, and 3 would have won" in output
