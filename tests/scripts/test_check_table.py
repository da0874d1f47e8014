import ast
import runpy

import pytest

from parallel_solver.tables.format import Lengths, TableLayout
from parallel_solver.tables.storage import InFile, InMemory
from parallel_solver.tables.table import Table
from tests.support import DATA, ROOT, reference, script

CHECKER = ROOT / "scripts/check_table.py"
FIXTURE = DATA / "formats/table-v1.table"
check = runpy.run_path(str(CHECKER))["check"]


def test_it_imports_nothing_of_ours():
    text = CHECKER.read_text()
    imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert "parallel_solver" not in " ".join(map(ast.unparse, imports))


def test_exit_codes(tmp_path):
    assert "total 40, rule reach: the second player wins" in script(CHECKER, FIXTURE).stdout
    for content in b"", b"junk", FIXTURE.read_bytes()[:-1], FIXTURE.read_bytes()[:-8] + bytes(8):
        (tmp_path / "t").write_bytes(content)
        assert "NOT right" in script(CHECKER, tmp_path / "t", code=1).stderr
    (tmp_path / "t").write_bytes(FIXTURE.read_bytes()[:-20])
    assert "truncated" in script(CHECKER, tmp_path / "t", code=1).stderr
    assert "check_table.py" in script(CHECKER, "--help").stdout
    assert "Cannot read" in script(CHECKER, tmp_path / "missing", code=1).stderr


@pytest.mark.parametrize("length", [False, True])
@pytest.mark.parametrize("block_numbers", ["", 3, 7])
@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_right_tables_pass(rule, block_numbers, length, make_solver, tmp_path):
    solver = make_solver(block_numbers=block_numbers)
    words = {"win": "first player wins", "loss": "second player wins", "draw": "a draw"}
    for pool in 11, [2, 2, 3, 5, 5, 8, 13, 20], [7]:
        for total in 0, 1, 7, 12, 25, 40, 58, 66, 67:
            solver.table(pool, total, rule, length=length).save(tmp_path / "t")
            assert check(tmp_path / "t").endswith(words[reference(pool, total, rule=rule).outcome])


@pytest.mark.slow
def test_any_flipped_position_is_rejected_although_the_checksums_are_right(tmp_path):
    layout = (file := InFile(FIXTURE)).layout
    for bit in range(8 * layout.data_bytes):
        data = bytearray(file.read(0, layout.data_bytes))
        data[bit // 8] ^= 1 << bit % 8
        Table(InMemory(layout, data)).save(tmp_path / "t")
        with pytest.raises(ValueError, match="breaks the rules"):
            check(tmp_path / "t")
    Table.open(tmp_path / "t").verify()
    assert "breaks the rules" in script(CHECKER, tmp_path / "t", code=1).stderr


def test_a_missing_block_is_rejected(tmp_path):
    layout = (file := InFile(FIXTURE)).layout
    for missing in layout.blocks:
        rest = [block for block in layout.blocks if block != missing]
        data = b"".join(file.read(layout.offsets[block], layout.block_bytes) for block in rest)
        Table(InMemory(TableLayout(layout.game, layout.low, rest), data)).save(tmp_path / "t")
        with pytest.raises(ValueError, match="missing"):
            check(tmp_path / "t")


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_any_false_length_is_rejected_although_the_checksums_are_right(rule, make_solver, tmp_path):
    make_solver(block_numbers=6).table(7, 17, rule, length=True).save(tmp_path / "right")
    file = InFile(tmp_path / "right")
    layout, right = file.layout, Table(file).plies(range(2**7)).tolist()
    rejected = 0
    for block in layout.blocks:
        planes = layout.planes_of(block)
        for bit in range(8 * planes.start, 8 * planes.stop):
            data = bytearray(file.read(0, layout.data_bytes))
            data[bit // 8] ^= 1 << bit % 8
            changed = Table(InMemory(layout, data))
            if changed.plies(range(2**7)).tolist() != right:
                changed.save(tmp_path / "t")
                with pytest.raises(ValueError, match="a length in block"):
                    check(tmp_path / "t")
                rejected += 1
    assert rejected > 50


@pytest.mark.parametrize("total", [17, 99])
def test_a_false_longest_game_is_rejected(total, make_solver, tmp_path):
    make_solver().table(7, total, length=True).save(tmp_path / "t")
    file = InFile(tmp_path / "t")
    layout, (longest, planes) = file.layout, file.layout.lengths
    longer = TableLayout(layout.game, layout.low, layout.blocks, Lengths(longest + 2, planes))
    Table(InMemory(longer, file.read(0, layout.data_bytes))).save(tmp_path / "false")
    assert "NOT right" in script(CHECKER, tmp_path / "false", code=1).stderr
