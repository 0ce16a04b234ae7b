import random
from datetime import datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memory.database import Database
from memory.recall.history import History, Turn
from memory.scope import Scope

SHARED, DM = Scope(), Scope("dm")


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path / "workspace.db")
    database.execute("PRAGMA synchronous = OFF")
    yield database
    database.close()


@pytest.fixture
def history(db):
    return History(db)


def turn(text, **changes):
    usual = {"scope": "shared", "session": text, "speaker": "Ann", "time": datetime(2024, 3, 1)}
    return Turn(text=text, **usual | changes)


def found(history, query, scope=SHARED):
    return [hit.turn.text for hit in history.search(scope, query)]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We went running", "runs"),
        ("She bought a kayak", "buy"),
        ("Le café de Besançon", "BESANCON"),
        ("Lodz and Tromso", "Łódź"),
        ("Die Straße ist zu", "strasse"),
        ("明天我们在北京大学开会", "北京"),
        ("我养了一只猫", "猫"),
        ("我养了一只猫", "我的猫叫什么名字"),
        ("東京タワーに行きました", "タワー"),
        ("ﾃﾞｰﾀを保存", "データ"),
        ("使用Python脚本", "python"),
        ("서울에서 회의가 있습니다", "회의"),
        ("बैठक दिल्ली में है", "दिल्ली"),
        ("call getUserProfile()", "profile"),
        ("call getUserProfile()", "getuserprofile"),
        ("failed: ERR_CONN_RESET", "err_conn_reset"),
        ("see /var/log/nginx/error.log", "nginx/error.log"),
        ("invoice #20417 is due", "20417"),
        ("to be or not to be", "to be"),
    ],
)
def test_a_turn_is_found_however_its_words_are_written(history, text, query):
    history.add(turn(text))
    history.add(turn("Unrelated chatter 東南"))
    assert found(history, query) == [text]


def test_a_whole_address_ranks_above_its_shuffled_parts(history):
    for text in ("host 10.0.4.7", "host 10.0.7.4", "host 7.4.0.10"):
        history.add(turn(text))
    assert found(history, "10.0.4.7")[0] == "host 10.0.4.7"


def test_any_text_can_be_stored_and_asked(history):
    @given(st.text(st.characters(exclude_categories=())))
    @example('" OR NEAR(a b) AND -x* ^ text: {')
    @example("\ud800\x00")
    @example(" ".join(f"w{n}" for n in range(50_000)))
    def check(text):
        history.add(turn(text[:1000], session="s", speaker=text[:20]))
        assert len(history.search(SHARED, text)) <= 10

    check()
    assert found(history, "") == found(history, "?!") == []


def test_an_answer_is_found_by_the_question_before_it(history):
    for text in ("Morning", "Which hotel did you book?", "The Astoria"):
        history.add(turn(text, session="trip"))
    assert found(history, "hotel")[:2] == ["Which hotel did you book?", "The Astoria"]


@pytest.mark.parametrize("query", ["zebra", "where is the zebra kept", "Ann zebra"])
def test_a_short_match_ranks_above_its_long_neighbours(history, query):
    for text in ("filler " * 70, "zebra", "padding " * 70):
        history.add(turn(text, session="s"))
    assert found(history, query)[0] == "zebra"


def test_the_named_speaker_and_date_decide_between_equals(history):
    history.add(turn("I adopted a cat", speaker="Bob Lee"))
    history.add(turn("I adopted a hen", time=datetime(2023, 5, 8)))
    history.add(turn("I adopted a dog", time=datetime(2023, 5, 9)))
    history.add(turn("I adopted a pig"))
    assert found(history, "What did Bob adopt?")[0] == "I adopted a cat"
    for day in ("8th of May", "May 8, 2023", "2023-05-08"):
        assert found(history, f"What was adopted on {day}?")[0] == "I adopted a hen"


def test_the_excerpt_of_a_long_output_shows_the_match(history):
    history.add(turn("row ok\n" * 700 + "Disk quota exceeded\n" + "row ok\n" * 700, session="s"))
    [hit] = history.search(SHARED, "quotas")
    assert "Disk quota exceeded" in hit.excerpt
    assert len(hit.excerpt) < 310


def test_an_imported_turn_of_a_paragraph_is_shown_whole(history):
    text = "We talked about the move. " * 30 + "It is in June."
    history.import_turns([turn(text, imported_id="1")])
    assert [hit.excerpt for hit in history.search(SHARED, "move")] == [text]


def test_a_private_turn_stays_private_even_as_a_neighbour(history):
    history.add(turn("Lunch is at noon", session="s"))
    history.add(turn("My interview is at noon", session="s", scope="dm"))
    assert found(history, "noon interview") == ["Lunch is at noon"]
    assert [hit.turn.text for hit in history.recent(SHARED)] == ["Lunch is at noon"]
    assert len(found(history, "noon", DM)) == len(history.recent(DM)) == 2
    assert found(history, "noon", Scope("outside", reads_shared=False)) == []


def test_an_import_adds_each_turn_once_and_orders_shuffled_lines(history):
    lines = [turn(f"line{n}", session="1", imported_id=f"D1:{n}") for n in range(1, 15)]
    random.Random(1).shuffle(lines)
    assert history.import_turns(lines[:6]) == 6
    assert history.import_turns(lines + lines) == 8
    assert history.import_turns(reversed(lines)) == 0
    assert found(history, "line9")[:2] == ["line9", "line10"]

    assert history.import_turns([turn("another talk", session="1", imported_id="D1:1")]) == 1
    assert history.import_turns([turn("numbered", imported_id=7)]) == 1
    assert history.search(SHARED, "numbered")[0].turn.imported_id == 7


def test_hiding_a_source_hides_its_echoes_in_that_task_only(history):
    history.add(turn("cat door.txt: the door code is 4711", task=1, step=1))
    history.add(turn("three files", task=1, step=2))
    history.add(turn("typed 4711", task=1, step=3))
    history.add(turn("Got the code for the door", task=1))
    history.add(turn("the door is blue", task=2))
    history.hide(1, 1, "the door code is 4711")
    assert {hit.turn.text for hit in history.recent(SHARED)} == {"three files", "the door is blue"}
    assert found(history, "4711") == []
    assert [history.is_hidden(1, step) for step in (1, 2, 3, None)] == [True, False, True, True]


def test_erasing_a_person_leaves_nothing_in_the_files(db, history):
    def on_disk():
        return b"".join(file.read_bytes() for file in db.path.parent.iterdir())

    for n in range(60):
        history.add(turn(f"weather {n}", session="s", author="bob"))
        history.add(turn(f"xylophonist {n}", session="s", author="ann"))
    assert b"ylophon" in on_disk()
    assert history.erase("ann") == 60
    assert b"ylophon" not in on_disk()
    assert found(history, "weather 7")[0] == "weather 7"
