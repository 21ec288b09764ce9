"""Events against pandas, and as a corpus."""

import io
import pickle
import sys
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from w2v import Doc2Vec, Events, KeyedVectors, TextColumn, Word2Vec
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus
from w2v.models.callbacks import CallbackAny2Vec

SETTINGS = {"vector_size": 8, "min_count": 1, "epochs": 2, "workers": 2, "deterministic": True}
RANDOM = np.random.default_rng(0)
LOG = pd.DataFrame(
    {
        "user": RANDOM.integers(0, 120, 3000),
        "item": RANDOM.integers(100, 200, 3000),
        "time": RANDOM.integers(-50, 50, 3000),
    }
)
TIMES = pd.to_datetime(LOG.time, unit="s")
NAMES = {"by": "user", "item": "item", "order": "time"}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("w2v.corpus._blocks.BLOCK_TOKENS", 100)


def by_pandas(log, gap=np.inf, by=("user",)):
    log = log.sort_values([*by, "time"], kind="stable")
    sessions = (log.time.diff() > gap).cumsum()
    return log.groupby([*by, sessions])["item"].agg(list).tolist()


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (LOG.time, 7),
        (LOG.time.astype("int8"), 7.5),
        (LOG.time * 2**57, 7 * 2**57),
        (LOG.time / 4, 1.75),
        ((LOG.time + 50).astype("uint64") + (2**63 - 50), 7),
        (LOG.time.astype(str), 7),
        (LOG.time.map(lambda time: Decimal(2**60 + time)), 7),
        (LOG.time.map(lambda time: 2**70 + Decimal(time) / 2), 3.5),
        ((LOG.time / 4).astype(str).str.replace(".", ","), 1.75),
        (TIMES, 7),
        (TIMES.dt.as_unit("ns").dt.tz_localize("UTC"), pd.Timedelta("7s")),
        (TIMES.astype(str), timedelta(seconds=7)),
        (TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S+02:00"), np.timedelta64(7, "s")),
        (pd.to_datetime(LOG.time, unit="D").dt.date, timedelta(days=7)),
    ],
)
def test_order_and_gap(times, gap):
    assert list(Events(LOG.assign(time=times), **NAMES)) == by_pandas(LOG)
    assert list(Events(LOG.assign(time=times), **NAMES, gap=gap)) == by_pandas(LOG, 7)


@pytest.mark.parametrize(
    "users",
    [LOG.user - 60, LOG.user / 7, "u" + LOG.user.astype(str), LOG.user > 9, LOG.user.astype(bytes)],
)
def test_users_of_any_type(users):
    log = LOG.assign(user=users, day=LOG.item % 2)
    events = Events(log, **NAMES)
    assert (list(events), events.owners()) == (by_pandas(log), sorted(set(users)))
    by = ["user", "day"]
    assert list(Events(log, **NAMES | {"by": by})) == by_pandas(log, by=by)


def test_a_csv_file_gives_strings_in_the_same_order(tmp_path):
    LOG.assign(item="0" + LOG.item.astype(str)).to_csv(tmp_path / "log.csv")
    expected = [[f"0{item}" for item in text] for text in by_pandas(LOG)]
    assert list(Events(tmp_path / "log.csv", **NAMES)) == expected


def test_incomplete_events_are_left_out():
    log = pd.DataFrame({"user": ["a", "", "a", "a"], "item": [1, 2, None, 4], "time": [3, 2, 1, 0]})
    with pytest.warns(UserWarning, match="2 of 4 events have no 'user' or 'item'"):
        assert repr(list(Events(log, **NAMES))) == "[[4, 1]]"


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ("01/02/2024", {}, "'time' must hold numbers, or dates.*which is the day.*01/02/2024"),
        (["13/01/2024"] * 2999 + ["01/13/2024"], {}, "01/13/2024"),
        (["1"] * 2999 + ["soon"], {}, "soon"),
        (1, {"gap": timedelta(1)}, "no unit of time"),
        (1, {"gap": -1}, "at least 0"),
        (1, {"gap": "1h"}, "number or a timedelta"),
        (1, {"gap": 1, "order": None}, "Name order"),
        (None, {}, "Every event lacks"),
    ],
)
def test_mistakes(times, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        list(Events(LOG.assign(time=times), **NAMES | options))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S.%f +0200",
        "%Y-%m-%d %H:%M:%S,%f",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S PDT %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S -0700",
        "%d-%b-%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%B %d, %Y at %I:%M %p",
        "%d-%b-%y",
        "%Y/%m/%d",
    ],
)
def test_dates_as_programs_write_them(form):
    step = pd.Timedelta(hours=61 if ":" in form else 72)
    log = LOG.assign(time=(pd.Timestamp("2010-01-01") + step * LOG.time).dt.strftime(form))
    assert list(Events(log, **NAMES, gap=7 * step)) == by_pandas(LOG, 7)


def test_time_zones_count():
    times = ["1/13/2024 9:00 +01:00", "1/13/2024 8:30 UTC", "1/13/2024 3:10 EST"]
    assert list(Events(pd.DataFrame({"user": 1, "item": [1, 3, 2], "time": times}), **NAMES)) == [
        [1, 2, 3]
    ]


@pytest.mark.parametrize("mark", ["\t", "::", ", "])
def test_a_log_without_a_header(mark):
    file = io.StringIO("".join(mark.join(map(str, row)) + "\n" for row in LOG.to_numpy()))
    assert list(Events(file, by=0, item=1, order=2)) == by_pandas(LOG.astype({"item": str}))
    assert list(Events(pd.DataFrame(LOG.to_numpy()), by=0, item=1, order=2)) == by_pandas(LOG)


def test_ids_that_pandas_wrote_as_floats():
    file = io.StringIO(LOG.astype(float).rename(columns=str.upper).to_csv())
    assert list(Events(file, **NAMES)) == by_pandas(LOG.astype({"item": str}))


def test_a_mark_for_a_missing_value_is_no_id():
    log = "user,item,time\n1,11,1\nNA,12,2\n1,13,3\nNA,14,4\n1,\\N,5\n1,15,NULL\n"
    with pytest.warns(UserWarning, match="4 of 6 events"):
        assert list(Events(io.StringIO(log), **NAMES)) == [["11", "13"]]
    named = "user,item,time\nann,tea,1\nNA,jam,2\n"
    with pytest.raises(ValueError, match=r"'user' holds 'NA'.*data frame"):
        list(Events(io.StringIO(named), **NAMES))
    frame = pd.read_csv(io.StringIO(named), keep_default_na=False)
    assert Events(frame, **NAMES).owners() == ["NA", "ann"]


@pytest.mark.parametrize(
    ("times", "time"),
    [
        (LOG.time, 0),
        (LOG.time, -0.5),
        (LOG.time / 4, "0"),
        (TIMES, "1970-01-01"),
        (TIMES.astype(str), pd.Timestamp(0).to_pydatetime()),
        pytest.param(
            TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
            "1970-01-01 09:00",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="needs Arrow's time zones"),
        ),
        (TIMES.dt.tz_localize("UTC"), pd.Timestamp(0, tz="Asia/Tokyo")),
        (pd.to_datetime(LOG.time, unit="D").dt.date, "31 Dec 1969 12:00"),
    ],
)
def test_the_events_before_a_time(times, time):
    earlier = Events(LOG.assign(time=times), **NAMES).before(time)
    assert list(earlier) == by_pandas(LOG[LOG.time < 0])
    assert earlier.owners() == sorted(set(LOG.user[LOG.time < 0]))


def test_a_time_must_suit_the_log():
    with pytest.raises(ValueError, match="Name order"):
        Events(LOG, by="user", item="item").before(0)
    with pytest.raises(ValueError, match="holds numbers"):
        Events(LOG, **NAMES).before("2024-01-01")
    with pytest.raises(ValueError, match="holds dates"):
        Events(LOG.assign(time=TIMES), **NAMES).before(5)


def test_jobs_that_share_a_huge_basket_see_one_order():
    baskets = Events(pd.DataFrame({"b": 1, "i": range(30_000)}), by="b", item="i")
    corpus = open_corpus(baskets, None, ReadOptions())
    corpus.bind({item: item for item in range(30_000)}, None, Length())
    epochs = ([piece.fetch() for piece in corpus.jobs(1, size, 3)] for size in (500, 30_000))
    cut, whole = (np.hstack([job.ids[job.start : job.stop] for job in jobs]) for jobs in epochs)
    assert cut.tolist() == whole.tolist() != sorted(whole) == list(range(30_000))


def test_holding_out():
    events = Events(LOG, **NAMES, gap=7)
    pairs = zip(events.owners(), events.histories(), strict=True)
    shorter = events.without_last().without_last()
    expected = [(owner, text[:-2]) for owner, text in pairs if len(text) > 2]
    assert list(zip(shorter.owners(), shorter, strict=True)) == expected
    assert list(events.without_last(2)) == list(shorter)
    assert list(events.without_last(99)) == []


@pytest.mark.parametrize("items", [LOG.item, "an item " + LOG.item.astype(str), LOG.item / 8])
def test_the_model_is_that_of_the_texts(items):
    events = Events(LOG.assign(item=items), **NAMES)
    model, other = Word2Vec(events, **SETTINGS), Word2Vec(list(events), **SETTINGS)
    assert repr(model.wv.index_to_key) == repr(other.wv.index_to_key)
    np.testing.assert_array_equal(model.wv.vectors, other.wv.vectors)


def test_an_unknown_integer_is_unknown(tmp_path):
    model = Doc2Vec(Events(LOG.assign(user=LOG.user + 500), **NAMES), **SETTINGS)
    assert model.dv.index_to_key == list(range(500, 620))
    model.wv.save(tmp_path / "wv")
    copies = KeyedVectors.load(tmp_path / "wv"), pickle.loads(pickle.dumps(model)).wv
    for vectors in *copies, model.dv, model.wv.vectors_for_all([100, 101]):
        assert 1 not in vectors
        with pytest.raises(KeyError):
            vectors.most_similar(1)


@pytest.mark.parametrize("memory_budget", [0, 2**30])
def test_each_epoch_shuffles_baskets_however_jobs_cut_them(memory_budget):
    baskets = Events(LOG, by="user", item="item")
    corpus = open_corpus(baskets, None, ReadOptions(memory_budget=memory_budget))
    corpus.bind({item: item for item in range(200)}, None, Length())

    def epoch(key, size):
        jobs = [piece.fetch() for piece in corpus.jobs(key, size, 3)]
        ids = np.concatenate([job.ids[job.start : job.stop] for job in jobs])
        return [part.tolist() for part in np.split(ids, np.cumsum(LOG.groupby("user").size())[:-1])]

    in_file_order = LOG.groupby("user")["item"].agg(list).tolist()
    assert epoch(1, 7) == epoch(1, 3000) != epoch(2**64 - 1, 3000)
    assert list(map(sorted, epoch(1, 7))) == list(map(sorted, in_file_order))
    first, second = list(baskets), list(baskets)
    assert first != second and list(map(sorted, first)) == list(map(sorted, second))
    assert baskets.histories() == in_file_order


def test_every_order_of_a_basket_is_as_likely():
    baskets = Events(
        pd.DataFrame({"b": np.arange(18000) // 3, "i": [*"abc"] * 6000}), by="b", item="i"
    )
    list(baskets)
    counts = Counter(map(tuple, baskets))
    assert len(counts) == 6 and all(abs(count - 1000) < 120 for count in counts.values())


@pytest.mark.parametrize(
    "corpus",
    [Events(LOG, by="user", item="item"), TextColumn(LOG.astype(str), "item", tags="user")],
    ids=["baskets", "column"],
)
def test_a_stopped_run_resumes_to_the_same_bytes(tmp_path, corpus):
    class Stop(CallbackAny2Vec):
        def on_epoch_end(self, model):
            model.stop_training()

    settings = SETTINGS | {"sample": 0, "resume": True}
    assert Doc2Vec(corpus, **settings, checkpoint=tmp_path / "a", callbacks=[Stop()]).stopped_early
    resumed, whole = (Doc2Vec(corpus, **settings, checkpoint=tmp_path / name) for name in "ab")
    np.testing.assert_array_equal(resumed.dv.vectors, whole.dv.vectors)
