"""Recommendations, and their evaluation."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import w2v
from tests.models.tools import make, strict_warnings
from w2v.vectors import _cooccurrence as cooccurrence

pytestmark = strict_warnings


def journeys(count=300, items=60, seed=0):
    """Each history steps along a ring of items, so the next is one of the two after the latest."""
    random = np.random.default_rng(seed)
    steps = np.c_[random.integers(items, size=count), random.integers(1, 3, (count, 9))]
    return [[f"i{item}" for item in row] for row in (steps.cumsum(axis=1) % items).tolist()]


HISTORIES = journeys()


@pytest.fixture(scope="module")
def model():
    return make("sg", [history[:-1] for history in HISTORIES], window=3, epochs=20)


def log_of(histories, start=0, order="time"):
    rows = [(start + user, item, t) for user, h in enumerate(histories) for t, item in enumerate(h)]
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    return w2v.Events(frame, by="user", item="item", order=order)


def plain_counts(histories):
    """Return a function that gives each item's weighted count after a history."""
    near, totals = Counter(), Counter()
    for history in histories:
        for gap in range(1, 11):
            for a, b in zip(history, history[gap:], strict=False):
                near.update({(a, b): 1 / gap})
                near.update({(b, a): 0.5 / gap})
    for (a, _), weight in near.items():
        totals[a] += weight

    def count(history, key):
        latest = enumerate(history[::-1][:10])
        return sum(0.7**age * near[a, key] / max(1, totals[a]) ** 0.5 for age, a in latest)

    return count


def chances(model, history):
    """Each key's probability by the vectors alone, computed plainly."""
    wv = model.wv
    rows = [wv.get_index(item) for item in history if item in wv][::-1][:10]
    weights = 0.5 ** np.arange(len(rows))
    inputs, outputs = (np.average(m[rows], 0, weights) for m in (wv.vectors, model.syn1neg))
    products = model.syn1neg @ inputs + wv.vectors @ outputs
    odds = np.exp(products / 2) * wv.expandos["count"] ** (model.ns_exponent / 2)
    return odds / odds.sum()


def ranking(model, history):
    scores = np.log(chances(model, history))
    return sorted(zip(model.wv.index_to_key, scores, strict=True), key=lambda pair: -pair[1])


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("among", [None, [f"i{n}" for n in range(0, 60, 3)]])
def test_it_ranks_by_the_vectors(model, exclude_seen, among):
    histories = [*HISTORIES[:20], ["i3"], ["i3", "unknown", "i4", "unknown"]]
    found = model.recommend(iter(histories), 5, exclude_seen=exclude_seen, among=among)
    for history, answer in zip(histories, found, strict=True):
        allowed = set(among or model.wv.index_to_key) - set(history if exclude_seen else ())
        keys, scores = zip(
            *[p for p in ranking(model, history) if p[0] in allowed][:5], strict=True
        )
        assert [key for key, _ in answer] == list(keys)
        assert [score for _, score in answer] == pytest.approx(scores, abs=1e-4)


def test_a_mask_serves_as_among_and_a_long_list_is_cut_to_what_there_is(model):
    mask = np.arange(60) < 4
    (answer,) = model.recommend([[model.wv.index_to_key[0]]], 99, among=mask)
    assert {key for key, _ in answer} == set(model.wv.index_to_key[1:4])


def test_a_pretrained_item_is_offered_only_if_it_has_output_weights(model):
    for init, offered in (model.wv, 3), (model, 60):
        warm = make("sg", [["i1", "i2", "i3"]] * 50, init=init)
        assert len(warm.recommend([["i9"]], 99, exclude_seen=False)[0]) == offered


def test_a_history_without_a_known_item_gets_nothing_and_a_warning(model):
    with pytest.warns(UserWarning, match="2 of 3 histories"):
        assert list(map(len, model.recommend([[], ["i1"], [1]], 2))) == [0, 2, 0]
    assert model.recommend([]) == []


def test_mistakes_are_named(model):
    with pytest.raises(TypeError, match=r"pass \[history\]"):
        model.recommend(["i1", "i2"])
    with pytest.raises(KeyError, match="nope"):
        model.recommend([["i1"]], among=["nope"])
    with pytest.raises(ValueError, match="topn"):
        model.recommend([["i1"]], 0)
    with pytest.raises(RuntimeError, match="negative=5"):
        make("sg-hs", HISTORIES).recommend([["i1"]])
    for histories in [], [["i1"]], [[1, 2]]:
        with pytest.raises(ValueError, match="ends in a known item"):
            model.evaluate_next_item(histories)


def measures(answers, histories, items):
    places = [a.index(h[-1]) for a, h in zip(answers, histories, strict=True) if h[-1] in a]
    return {
        "hit_rate": len(places) / len(histories),
        "ndcg": sum(1 / math.log2(place + 2) for place in places) / len(histories),
        "coverage": len({key for answer in answers for key in answer}) / items,
    }


def test_evaluation_matches_a_plain_count(model):
    histories, keys = [*HISTORIES, ["i1", "unknown"]], model.wv.index_to_key
    earlier = [history[:-1] for history in histories]
    counts = plain_counts(earlier)

    def best(score):
        rank = (sorted(keys, key=lambda key, h=h: -score(h, key)) for h in earlier)
        return [
            [k for k in ranked if k not in h][:3] for ranked, h in zip(rank, earlier, strict=True)
        ]

    answers = {
        "model": [[key for key, _ in answer] for answer in model.recommend(earlier, 3)],
        "cosine": best(lambda h, key: model.wv.similarity(h[-1], key)),
        "popular": best(lambda h, key: model.wv.get_vecattr(key, "count")),
        "cooccurrence": best(counts),
    }
    found = model.evaluate_next_item([*histories, ["i1"], []], topn=3)
    for name, answer in answers.items():
        items = 60 + (name == "cooccurrence")  # Counting knows the unknown item too.
        assert found[name] == pytest.approx(measures(answer, histories, items))
    assert found["model"]["hit_rate"] > 0.7 > 0.2 > found["popular"]["hit_rate"]


def test_a_model_of_a_log_blends_the_vectors_with_the_counts(tmp_path):
    histories = np.random.default_rng(0).integers(30, size=(40, 25)).tolist()
    make("sg", log_of(histories)).save(tmp_path / "model")
    model, count = w2v.load(tmp_path / "model"), plain_counts(histories)
    counts = np.array([count(histories[0], key) for key in model.wv.index_to_key])
    expected = (chances(model, histories[0]) + counts / counts.sum()) / 2
    found = dict(model.recommend(histories[:1], 30, exclude_seen=False)[0])
    assert np.exp([found[key] for key in model.wv.index_to_key]) == pytest.approx(expected, 1e-4)


def test_an_item_keeps_its_heaviest_neighbours(monkeypatch):
    monkeypatch.setattr(cooccurrence, "_PAIRS", 0)
    monkeypatch.setattr(cooccurrence, "_LEAST_NEIGHBOURS", 1)
    model = make("cbow", log_of([["a", "b", "c"]] * 9))
    assert len(model._cooccurrence["weights"]) == 3
    assert model.recommend([["a"]], 1)[0][0][0] == "b"


def test_the_order_of_a_basket_does_not_matter():
    model = make("sg", log_of(HISTORIES, order=None))
    forwards, backwards = model.recommend([HISTORIES[0], HISTORIES[0][::-1]])
    assert dict(forwards) == pytest.approx(dict(backwards), abs=1e-5)


def test_repeats_can_be_scored():
    histories = [[*history[:4], history[2]] for history in HISTORIES]
    model = make("sg", log_of(histories * 2).without_last())
    assert model.evaluate_next_item(log_of(histories))["model"]["hit_rate"] == 0
    model = make("sg", log_of([h * 2 for h in histories]))
    scores = model.evaluate_next_item(log_of(histories, start=1000), exclude_seen=False)
    assert min(scores[name]["hit_rate"] for name in ("model", "cooccurrence")) > 0.9


def random_log():
    """No item can be predicted, and most users have left by time 900."""
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(500), 8)
    times = 2 * users + random.integers(100, size=len(users))
    frame = pd.DataFrame({"user": users, "item": random.integers(900, size=4000), "time": times})
    return w2v.Events(frame, by="user", item="item", order="time")


def test_the_training_log_is_not_scored():
    events = random_log()
    model = make("sg", events)
    for test in events, events.histories():
        with pytest.raises(ValueError, match="without_last"):
            model.evaluate_next_item(test)
    with pytest.raises(ValueError, match="without_last"):
        make("sg", events, validation=events)


@pytest.mark.parametrize("split", [lambda e: e.without_last(), lambda e: e.before(900)])
def test_a_random_log_scores_as_chance_does(split):
    scores = make("sg", split(events := random_log())).evaluate_next_item(events)
    assert max(row["hit_rate"] for row in scores.values()) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("way", ["init", "update"])
def test_a_days_events_add_to_what_a_model_knows(way):
    model = w2v.train(log_of(journeys(600)), vector_size=16, workers=1)
    old = journeys(seed=1)
    before = model.evaluate_next_item(old, 2)
    day = log_of([["i1", "i30", "new", "newer"]] * 40, start=1000)
    if way == "init":
        model = w2v.train(day, init=model, vector_size=16, workers=1)
    else:
        model.build_vocab(day, update=True)
        model.train(day, total_examples=model.corpus_count, epochs=model.epochs)
    assert model.recommend([["new"]], 1)[0][0][0] == "newer"
    after = model.evaluate_next_item(old, 2)
    assert all(after[m]["hit_rate"] > before[m]["hit_rate"] - 0.05 for m in ("model", "cosine"))
