"""Recommendations by the output weights, and their evaluation."""

import math
from collections import Counter

import numpy as np
import pytest
from model_tools import make, strict_warnings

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


def ranking(model, history):
    """Every key with its score, computed plainly."""
    wv, latest = model.wv, [item for item in history if item in model.wv][::-1][:3]
    context = np.average(wv[latest], axis=0, weights=[3, 2, 1][: len(latest)])
    scores = model.syn1neg @ context + 0.75 * np.log(wv.expandos["count"])
    return sorted(zip(wv.index_to_key, scores, strict=True), key=lambda pair: -pair[1])


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("among", [None, [f"i{n}" for n in range(0, 60, 3)]])
def test_it_ranks_by_the_output_weights(model, exclude_seen, among):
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


def measures(answers, histories):
    places = [a.index(h[-1]) for a, h in zip(answers, histories, strict=True) if h[-1] in a]
    return {
        "hit_rate": len(places) / len(histories),
        "ndcg": sum(1 / math.log2(place + 2) for place in places) / len(histories),
        "coverage": len({key for answer in answers for key in answer}) / 60,
    }


def test_evaluation_matches_a_plain_count(model):
    histories, keys = [*HISTORIES, ["i1", "unknown"]], model.wv.index_to_key
    earlier = [history[:-1] for history in histories]
    together = Counter(
        pair
        for h in earlier
        for gap in (1, 2, 3)
        for a, b in zip(h, h[gap:], strict=False)
        for pair in ((a, b), (b, a))
    )

    def best(score):
        rank = (sorted(keys, key=lambda key, h=h: -score(h, key)) for h in earlier)
        return [
            [k for k in ranked if k not in h][:3] for ranked, h in zip(rank, earlier, strict=True)
        ]

    answers = {
        "model": [[key for key, _ in answer] for answer in model.recommend(earlier, 3)],
        "cosine": best(lambda h, key: model.wv.similarity(h[-1], key)),
        "popular": best(lambda h, key: model.wv.get_vecattr(key, "count")),
        "cooccurrence": best(lambda h, key: together[h[-1], key]),
    }
    found = model.evaluate_next_item([*histories, ["i1"], []], topn=3)
    for name, answer in answers.items():
        assert found[name] == pytest.approx(measures(answer, histories))
    assert found["model"]["hit_rate"] > 0.8 > 0.2 > found["popular"]["hit_rate"]
