"""Usage lines as models write them: where a file goes, and whose fault a failure is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.tools.usage import Usage
from memory.knowledge.sops.procedure import SavedScript


def usage(line, script="print(sys.argv[1])"):
    return Usage(SavedScript(script, usage=line))


@pytest.mark.parametrize(
    ("line", "args", "files", "placed"),
    [
        ("CSV_PATH MONTH(YYYY-MM)", "2026-05", "f.csv", "f.csv 2026-05"),
        ("MONTH(YYYY-MM, or last) CSV_PATH", "2026-05", "f.csv", "2026-05 f.csv"),
        ("CSV_PATH MONTH", "f.csv may", "f.csv", "f.csv may"),
        ("CSV [MONTH]", "old.csv", "f.csv", "old.csv"),
        ("[MONTH] FILE", "", "f.csv", "f.csv"),
        ("MONTH FILES...", "may", "f.csv g.csv", "may f.csv g.csv"),
        ("FILE [FILE ...]", "", "f.csv g.csv h.csv", "f.csv g.csv h.csv"),
        ("OLD_CSV NEW_CSV", "old.csv", "f.csv", "old.csv f.csv"),
        ("IN_CSV OUT_XLSX", "out.xlsx", "f.csv", "f.csv out.xlsx"),
        ("--month MONTH FILE", "--month may", "f.csv", "--month may f.csv"),
        ("--input=FILE [--verbose]", "--verbose", "f.csv", "--verbose --input f.csv"),
        ("--delete FILE", "", "f.csv", "f.csv"),
        ("python total.py <ledger> <month>", "may", "f.csv", "f.csv may"),
        ("ARG1 ARG2", "may", "f.csv", "f.csv may"),
        ("MONTH", "", "f.csv", ""),
        ("CSV", "", "f.csv g.csv", ""),
        ("", "", "f.csv", "f.csv"),
    ],
)
def test_an_attachment_goes_where_a_file_belongs(line, args, files, placed):
    assert usage(line).with_files(args.split(), files.split()) == placed.split()


def test_the_script_settles_what_the_line_leaves_open():
    assert usage("ARG1 ARG2", "open(sys.argv[2])").with_files(["may"], ["f"]) == ["may", "f"]
    assert usage("", "open('sales.csv')").with_files([], ["sales.csv"]) == []


def test_a_kept_file_keeps_its_place_in_the_line():
    read = Usage(SavedScript("sys.argv[2]", usage="prices.txt ORDER"), kept={"prices.txt"})
    assert read.with_files(["prices.txt"], ["o.txt"]) == ["prices.txt", "o.txt"]


@pytest.mark.parametrize(
    ("line", "script", "args", "refused"),
    [
        ("CSV MONTH", "sys.argv[2]", "a.csv", True),
        ("FILES...", "print(len(rows), sys.argv[1:])", "", True),
        ("CSV MONTH(YYYY-MM)", "sys.argv[2]", "a.csv 2026-13", True),
        ("CSV MONTH(YYYY-MM)", "sys.argv[2] == 'last'", "a.csv last", False),
        ("CSV [MONTH] --flag", "sys.argv[1]", "a.csv", False),
        ("CSV MONTH (optional)", "sys.argv[1]", "a.csv", False),
        ("CSV MONTH", "sys.argv[2] if len(sys.argv) > 2 else 0", "a.csv", False),
        ("CSV MONTH", 'echo "$1" "${2:-may}"', "a.csv", False),
        ("CSV", "print(1)", "", False),
        ("takes a CSV or a URL", "sys.argv[1]", "a.csv", False),
    ],
)
def test_a_run_is_refused_only_where_that_is_sure(line, script, args, refused):
    assert bool(usage(line, script).sure_slip(args.split())) == refused


def traceback(source, error):
    return f'Traceback (most recent call last):\n  File "s", line 1\n    {source}\n{error}'


@pytest.mark.parametrize(
    ("line", "args", "output", "slip"),
    [
        ("CSV", "b.csv", "cat: b.csv: No such file or directory", True),
        ("CSV", "b.csv", traceback("open(x)", "OSError: No such file: 'rates.csv'"), False),
        ("", "", traceback("sys.argv[1]", "IndexError: list index out of range"), True),
        ("", "", "script: line 2: $1: unbound variable", True),
        ("N", "1", traceback("sys.argv[2]", "IndexError: list index out of range"), False),
        ("", "", traceback("rows[0]", "IndexError: list index out of range"), False),
        ("N", "1 -x", "usage: s n\ns: error: unrecognized arguments: -x", True),
        ("N", "ten", traceback("int(n)", "ValueError: invalid literal for int(): 'ten'"), True),
        ("N", "1", traceback("int(c)", "ValueError: invalid literal for int(): '1,5'"), False),
        ("MONTH", "may", traceback("row['amount']", "KeyError: 'amount'"), False),
        ("CSV MONTH", "a.csv", traceback("row['amount']", "KeyError: 'amount'"), False),
        ("CSV MONTH", "a.csv", "Give a month too.", True),
    ],
)
def test_a_failure_is_a_slip_only_if_it_points_at_the_arguments(line, args, output, slip):
    given = args.split()
    assert bool(usage(line).slip_in(f"{output}\n[Exit code 1.]", given, given)) == slip


WORDS = ["FILE", "[", "]", "...", "--in", "(", ")", "<", "N(YYYY)", "a.csv", "=", "OUT", ""]


@given(*[st.lists(st.sampled_from(WORDS), max_size=6)] * 2)
def test_any_line_keeps_every_argument_in_its_order(line, args):
    read = usage(" ".join(line))
    read.sure_slip(args), read.slip_in("ValueError: ''", args, args)
    placed = read.with_files(args, ["new.csv"])
    assert [a for a in placed if a not in ("new.csv", "--in")] == [a for a in args if a != "--in"]
