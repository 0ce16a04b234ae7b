import pytest

from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope

SHARED = Scope()
PASTED = " ".join(f"entry{n} reading{n}" for n in range(400))
SALES = ("sum-sales", "Total the sales in a CSV file by region")


def save(sops, name, description, **more):
    procedure = Procedure(description=description, body="Do it in one script.")
    return sops.save(SHARED, Author("ann"), name, procedure, **more).entry


def names(db, request, person="ann"):
    return [sop.name for sop in pointers(db, SHARED, person, request)]


@pytest.mark.parametrize(
    ("sop", "asked"),
    [
        (SALES, "Add up the sales for each region in march.csv"),
        (SALES, f"Total these sales by region:\n{PASTED}"),
        (SALES, f"{PASTED}\nTotal these sales by region"),
        (SALES, f"{PASTED} sum the sales {PASTED}"),
        (("weather", "Get a city's forecast"), "What's the weather like in Riga?"),
        (("count-words", "Count the words in a text file"), "count the words in notes.txt"),
        (("server-check", "Check that a server is up"), "Check server db7 please"),
        (("rechnung", "Rechnungen als PDF erstellen"), "Erstelle bitte die Rechnung für Mai"),
        (("otchet", "Собрать таблицу продаж"), "Собери таблицы по продажам за май"),
        (("tianqi", "查询城市的天气预报"), "明天上海天气怎么样"),
        (("uriage", "売上データを集計する"), "三月の売上を集計してください"),
        (("maechul", "매출 보고서를 작성한다"), "3월 매출 보고서 만들어 주세요"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else value[:20],
)
def test_a_lone_sop_is_found_for_its_task_and_for_nothing_else(db, sops, sop, asked):
    save(sops, *sop)
    assert names(db, asked) == [sop[0]]
    for other in ("Hello", "thanks!", "", "\ud800 OR (", "你好", "ありがとう", "Email this file"):
        assert names(db, other) == []
    assert names(db, f"Tidy this: {PASTED} region {PASTED}") == []


def test_among_many_alike_the_closest_comes_first(db, sops):
    for n in range(100):
        save(sops, f"export-report-{n}", f"Export the report for customer c{n}")
    found = names(db, "Export the report for c42")
    assert (len(found), found[0]) == (3, "export-report-42")


def test_only_sops_that_the_person_may_use_are_pointed_to(db, sops):
    for n in range(15):
        sops.disable(save(sops, f"sum-sales-{n}", "Sum sales"))
    save(sops, *SALES, on_trial=True)
    assert names(db, "sum the sales") == ["sum-sales"]
    assert names(db, "sum the sales", "bob") == []
