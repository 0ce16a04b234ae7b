"""Search in languages other than English."""

from datetime import datetime

import pytest
import Stemmer

from memory import reindexing
from memory.forgetting import sweeping
from memory.forgetting.blocking import erase, forget
from memory.knowledge.facts import Claim
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Procedure
from memory.precedents.corrections import only_acknowledges, reads_as_correction
from memory.precedents.requests import Request
from memory.recall.history import Turn
from memory.recall.words import terms
from memory.records.events import Said
from memory.records.sweeps import Reindexing
from memory.scope import Scope
from memory.store import Store

INFLECTED = {
    "arabic": ("المفتاح في المستودع", "مستودع"),
    "armenian": ("Բանալին պահեստում է", "պահեստ"),
    "basque": ("Giltza biltegian dago", "biltegia"),
    "catalan": ("Les factures són al calaix", "factura"),
    "czech": ("Klíč je u faktur ve skladu", "sklad"),
    "danish": ("Regningerne er i skuffen", "regning"),
    "dutch": ("De facturen liggen in de kast", "factuur"),
    "esperanto": ("La ŝlosiloj estas en la tirkesto", "ŝlosilo"),
    "estonian": ("Raamatud on kapis", "raamat"),
    "finnish": ("Laskut kansiossa", "lasku"),
    "french": ("Les journaux sont dans le tiroir", "journal"),
    "german": ("Die Rechnungen liegen im Schrank", "Rechnung"),
    "greek": ("Τα τιμολόγια είναι στο συρτάρι", "τιμολόγιο"),
    "hindi": ("किताबें अलमारी में हैं", "किताब"),
    "hungarian": ("A számlák a fiókban vannak", "számla"),
    "indonesian": ("Pembayaran dilakukan pada hari Jumat", "bayar"),
    "irish": ("Tá an eochair ar an gcathaoir", "cathaoir"),
    "italian": ("Le fatture sono nel cassetto", "fattura"),
    "lithuanian": ("Raktas yra sandėlyje", "sandėlis"),
    "nepali": ("किताबहरू दराजमा छन्", "किताब"),
    "norwegian": ("Nøklene ligger på kontoret", "kontor"),
    "persian": ("کلید انبارها اینجا است", "انبار"),
    "polish": ("Faktury są w szafie", "faktura"),
    "portuguese": ("As reuniões são na sala azul", "reunião"),
    "romanian": ("Facturile sunt în dulap", "factură"),
    "russian": ("Ключ у бухгалтера", "бухгалтер"),
    "serbian": ("Рачуни су у фиоци", "рачун"),
    "sesotho": ("Batho ba ka tlung", "motho ea le mong"),
    "spanish": ("Las llaves las entregamos en el taller", "entregar"),
    "swedish": ("Fakturorna är i lådan", "faktura"),
    "tamil": ("புத்தகங்கள் அலமாரியில் உள்ளன", "புத்தகம்"),
    "turkish": ("Faturaları dolapta", "fatura"),
    "yiddish": ("די קינדער זענען אין שול", "קינד"),
    "a German word in English": ("The Rechnungen are in the cupboard", "Rechnung"),
    "khmer": ("កូនសោនៅក្នុងឃ្លាំងធំ", "ឃ្លាំង"),
    "burmese": ("သော့ကဂိုဒေါင်ထဲမှာရှိတယ်", "ဂိုဒေါင်"),
    "lao": ("ກະແຈຢູ່ໃນສາງໃຫຍ່", "ສາງ"),
}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "workspace.db")
    store.sessions.open("chat", Scope(), "ann")
    yield store
    store.db.close()


def keep(store, text, name="job"):
    turn = Turn(
        scope="shared",
        session=text,
        speaker="Ann",
        text=text,
        time=datetime(2026, 1, 5),
        author=name,
    )
    store.history.add(turn)
    store.sops.save(Scope(), Author("ann"), name, Procedure(description=text, body="Do it."))
    return store.facts.add(Scope(), Claim(topic="office", text=text, teacher="ann")).entry


def found(store, query):
    """What facts, history, the search of SOPs and pointers each give."""
    return [
        [fact.text for fact in store.facts.search(Scope(), query)],
        [hit.turn.text for hit in store.history.search(Scope(), query)],
        [sop.description for sop in store.sops.search(Scope(), "", query)],
        [sop.description for sop in pointers(store.db, Scope(), "", query)],
    ]


def test_every_language_that_snowball_stems_has_a_case():
    assert set(Stemmer.algorithms()) - {"english", "porter", "dutch_porter"} <= set(INFLECTED)


@pytest.mark.parametrize(("text", "query"), INFLECTED.values(), ids=INFLECTED)
def test_one_form_of_a_word_finds_another(store, text, query):
    keep(store, "The van is serviced in March", "van")
    keep(store, text)
    assert terms(query) not in terms(text).split() and found(store, query) == [[text]] * 4


@pytest.mark.parametrize(
    ("text", "query"),
    [("Ask Mark", "market"), ("A tick means paid", "ticket"), ("Who has control", "contract")],
)
def test_no_other_languages_stemmer_joins_english_words(store, text, query):
    keep(store, text)
    assert found(store, query) == [[]] * 4


def test_a_function_word_is_left_out_only_in_its_own_language(store):
    keep(store, "Restart the pod", "pod")
    keep(store, "Wann ist unser Fest", "fest")
    assert found(store, "pod logs")[0] == ["Restart the pod"]
    assert found(store, "Wann kommt unser Drucker?") == [[]] * 4


def test_the_very_form_comes_first_and_an_excerpt_shows_another(store):
    long = f"{'Сегодня тихо. ' * 60}Ключ у бухгалтера. {'Завтра дождь. ' * 60}"
    for number, text in enumerate(["Спроси бухгалтеров", "Спроси, где бухгалтер", long]):
        keep(store, text, f"job-{number}")
    assert {hits[0] for hits in found(store, "бухгалтер")[:2]} == {"Спроси, где бухгалтер"}
    hits = store.history.search(Scope(), "бухгалтер")
    assert ["бухгалтера" in hit.excerpt for hit in hits if hit.turn.text == long] == [True]


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("احسب المرتجعات في الفروع والمستودعات", "كم مرتجعات كل مستودع؟"),
        ("Laske palkat ja lomat", "Palkan ja loman laskeminen"),
        ("Посчитай цены и веса", "Посчитать цену и вес"),
        ("Depoların kira tutarları", "Deponun kira tutarı"),
    ],
)
def test_a_precedent_is_found_by_other_forms_of_its_words(store, first, again):
    task = store.tasks.add(1, "ann").id
    store.precedents.add(task, Scope(), "ann", Request(first), outside=False)
    assert store.precedents.find(Scope(), "ann", Request(again), attended=True).task == task


def test_forgetting_goes_by_the_very_words_and_leaves_no_stem(store):
    one, other = keep(store, "Ключ у бухгалтера"), keep(store, "Склады закрыты", "ann")
    assert not store.facts.containing(Scope(), "бухгалтеру")
    assert store.facts.containing(Scope(), "бухгалтера") == [one]
    store.sops.delete(store.sops.get(Scope(), "", "ann"))
    forget(store, Scope(), other.id)
    erase(store, "ann")
    left = b"".join(file.read_bytes() for file in store.db.path.parent.iterdir())
    assert "ухгалтер".encode() in left and "клад".encode() not in left


def test_an_old_index_is_rebuilt_in_batches_and_searched_meanwhile(store, monkeypatch):
    texts = [f"Ключ {number} у бухгалтера" for number in range(7)]
    facts = [keep(store, text, f"job-{number}") for number, text in enumerate(texts)]
    asked, task = "احسب المرتجعات في المستودعات", store.tasks.add(1, "ann")
    store.journal.append(task.session, task.id, Said("request", "ann", asked, asked))
    old_terms = '{"احسب": 1, "المر": 1, "المس": 1}'
    store.db.execute(
        "INSERT INTO precedents VALUES (?, 'shared', 'ann', 0, ?)", [task.id, old_terms]
    )
    for index, column in (("fact_words", "text"), ("turn_words", "text"), ("sop_words", "summary")):
        store.db.execute(
            f"UPDATE {index} SET {column} = substr({column}, 1, instr({column}, ' ·') - 1)"
        )

    def precedent(text):
        return store.precedents.find(Scope(), "ann", Request(text), attended=True)

    assert found(store, "бухгалтеров")[:3] == [[]] * 3 and not precedent("مرتجعات مستودع")
    monkeypatch.setattr(reindexing, "_MOST_ROWS", 3)
    store.sweeps.add(Reindexing())
    batches = 0
    while sweeping.advance(store):
        if (batches := batches + 1) == 1:
            store.facts.delete(Scope(), facts[5])
        assert [len(hits) for hits in found(store, "бухгалтера")] == [6, 7, 7, 3]
        assert precedent(asked)
    assert batches >= 8 and precedent("مرتجعات مستودع")
    assert [len(hits) for hits in found(store, "бухгалтеров")] == [6, 7, 7, 3]


@pytest.mark.parametrize(
    "text",
    [
        "No, I meant May",
        "That's wrong.",
        "Нет, за май",
        "不对，要含税",
        "Das ist falsch",
        "لا، الأخرى",
    ],
)
def test_an_outright_correction(text):
    assert reads_as_correction(text) and not only_acknowledges(f"{text} May")


@pytest.mark.parametrize(
    "text",
    ["No", "Nein, danke", "No, stop", "What is wrong?", "Drop the wrong rows", "No rush", ""],
)
def test_what_is_no_outright_correction(text):
    assert not reads_as_correction(text)
