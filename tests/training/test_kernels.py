"""Every kernel that runs here, in every mode, against the NumPy reference."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.training.reference import MASK, Reference, random_at
from w2v import _inner
from w2v._training.merging import MatrixPlan
from w2v.corpus._job import Job

WORDS, DOCUMENTS, SUBWORDS, KEY = 23, 5, 40, 12345
LENGTHS = 9, 0, 1, 27, 2, 70
TOKENS = sum(LENGTHS)
# At so small a rate, the different order of updates within a tile is lost in the tolerance.
RATE = 5e-5
DEFAULTS = {
    "combine": "EACH",
    "window": 3,
    "shrink_windows": True,
    "negative": 5,
    "tile_inputs": 10,
    "cursors": 1,
    "reuse": 5,
    "spacing": 11,
}
WITH_CURSORS = {"tagged": True, "cursors": 10, "reuse": 1}
MODES = {
    "skip-gram": {},
    "cbow": {"combine": "MEAN"},
    "cbow-sum": {"combine": "SUM"},
    "dbow": {"window": 0} | WITH_CURSORS,
    "dbow-words": WITH_CURSORS,
    "dm": {"combine": "MEAN"} | WITH_CURSORS,
    "dm-sum": {"combine": "SUM", "tagged": True},
    "dm-concat": {"combine": "CONCATENATE", "window": 2} | WITH_CURSORS,
    "subword-sg": {"has_subwords": True},
    "subword-cbow": {"combine": "MEAN", "has_subwords": True},
    "subword-sum": {"combine": "SUM", "has_subwords": True, "spread": 0.2},
}
OBJECTIVES = {"negative": {}, "hs": {"hs": True, "negative": 0}, "both": {"hs": True}}


pytestmark = pytest.mark.usefixtures("kernel")


class Case:
    """Random weights and texts, a worker on them, and the reference on a copy."""

    def __init__(
        self, size=20, *, hs=False, tagged=False, has_subwords=False, spread=1.0, **options
    ):
        random = np.random.default_rng(size)
        multipliers, local = options.pop("multipliers", {}), options.pop("local", None)
        inferring, overlap_damping = (
            options.pop("inferring", False),
            options.pop("overlap_damping", 0),
        )
        options = DEFAULTS | options
        slots = 2 if options["combine"] == "CONCATENATE" else 1
        width = size * (slots + 2 * options["window"] if slots == 2 else 1)
        shapes = {"words": (WORDS, size), "documents": tagged and (DOCUMENTS, size)}
        shapes |= {
            "nodes": hs and (WORDS, width),
            "targets": options["negative"] and (WORDS, width),
            "subwords": has_subwords and (SUBWORDS, size),
        }
        self.weights = {
            name: random.normal(0, spread * width**-0.25, shape).astype(np.float32)
            for name, shape in shapes.items()
            if shape
        }
        self.before = {name: array.astype(np.float64) for name, array in self.weights.items()}
        self.texts = [random.integers(-1, WORDS, n).tolist() for n in LENGTHS]
        counts = (2,) * 6 if slots == 2 else (1, 1, 2, 3, 0, 1)
        self.tags = [random.integers(0, DOCUMENTS, n * tagged).tolist() for n in counts]
        keep = (random.uniform(0.6, 1, WORDS) * MASK / 2**32).astype(np.uint32)
        # The last word's path is longer than a tile.
        lengths = [*random.integers(1, 14, WORDS - 1), 30]
        steps = [random.integers(0, 2 * WORDS, n * hs) for n in lengths]
        paths = [[divmod(step, 2) for step in path] for path in steps]
        copies = {name: array.copy() for name, array in self.before.items()}
        # The words have from no subwords to more than fill a kernel's block.
        subword_lists = [
            random.choice(SUBWORDS, word, replace=False).tolist() for word in range(WORDS)
        ]
        scales = [random.uniform(0.2, 2, n + 1) if n > 2 else np.ones(n + 1) for n in range(WORDS)]
        subwords = {"subword_lists": subword_lists, "scales": scales} if has_subwords else {}
        self.reference = Reference(
            copies, keep, paths, **options, **subwords, padding=7, multipliers=dict(multipliers)
        )
        offsets = np.cumsum([0, *map(len, steps)], dtype=np.int64)
        tables = _inner.Tables(keep, np.ones(WORDS), offsets, np.concatenate(steps).astype("u4"))

        def rows(name, **more):
            if name not in self.weights:
                return None
            multiplier = np.array(multipliers[name], np.float32) if name in multipliers else None
            frozen = inferring and name != "documents"
            uses = np.zeros((len(self.weights[name]) + 1, 2), np.uint32)
            is_output = name in ("nodes", "targets")
            plan = local and MatrixPlan(local, local, uses, min_uses=3, is_output=is_output)
            return _inner.MatrixView(self.weights[name], multiplier, plan, frozen, **more)

        scales = flatten(scales, np.float32)[0]
        subword_lists = (
            (*flatten(subword_lists, np.int32)[::-1], scales, rows("subwords"))
            if has_subwords
            else None
        )
        matrices = (
            rows("words", subwords=subword_lists),
            *map(rows, ("documents", "nodes", "targets")),
        )
        options |= {
            "combine": _inner.Combine[options["combine"]],
            "overlap_damping": overlap_damping,
        }
        self.worker = _inner.Worker(
            tables, *matrices, **options, exact_loss=True, tag_slots=slots * tagged, padding=7
        )
        self.worker.count_uses(10)

    def job(self):
        ids, offsets = flatten(self.texts, np.int32)
        return Job(ids, offsets, 0, len(ids), 0, 0, *flatten(self.tags, np.int64))

    def train_and_compare(self):
        self.worker.load(self.job(), KEY, RATE, RATE / 2)
        _inner.advance([self.worker], 3, 1000)
        self.worker.merge()
        pool_key = random_at(~KEY & MASK, 0)
        trained = self.reference.train(self.texts, self.tags, KEY, pool_key, RATE, RATE / 2)
        assert self.worker.idle
        assert self.worker.trained_words == trained > 20
        assert self.worker.trained_pairs == self.reference.trained_pairs
        assert self.worker.loss == pytest.approx(self.reference.loss, rel=2e-3)
        self.compare()

    def compare(self):
        moved = 0
        for name, before in self.before.items():
            expected = self.reference.weights[name] - before
            moved = max(moved, largest := np.abs(expected).max())
            actual = self.weights[name] - before
            tolerance = 0.01 * largest + 4 * np.spacing(np.float32(np.abs(before).max()))
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=name)
        assert moved > RATE / 10


def flatten(lists, dtype):
    flat = np.array([item for items in lists for item in items], dtype)
    return flat, np.cumsum([0, *map(len, lists)], dtype=np.int64)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("mode", MODES)
def test_every_mode(mode, objective):
    Case(**MODES[mode], **OBJECTIVES[objective]).train_and_compare()


@pytest.mark.parametrize("mode", ["skip-gram", "cbow"])
def test_any_size(mode):
    for size in (*range(1, 19), 31, 32, 47, 48, 49, 65, 81, 100, 113, 128, 129, 300):
        Case(size, **MODES[mode]).train_and_compare()


@pytest.mark.parametrize("mode", ["skip-gram", "cbow"])
@pytest.mark.parametrize(
    "options",
    [
        *({"negative": count} for count in (1, 2, 3, 4, 6, 15, 60)),
        *({"window": window} for window in (1, 12, 500)),
        {"shrink_windows": False},
        {"tile_inputs": 1, "reuse": 1},
        {"tile_inputs": 3},
        {"tile_inputs": 1, "window": 12, "cursors": 2},
        {"cursors": 3, "reuse": 1, "negative": 8},
        {"spread": 3.0},
    ],
    ids=str,
)
def test_other_settings(mode, options):
    Case(**MODES[mode], **options).train_and_compare()


@pytest.mark.parametrize("mode", MODES)
def test_rate_multipliers_scale_or_stop_an_input_row(mode):
    multipliers = {
        "words": [1, 0, 0.5],
        "documents": [0.5, 1, 0, 1, 1],
        "subwords": [0, 1, 0.25, 1],
    }
    case = Case(**MODES[mode], multipliers=multipliers)
    case.train_and_compare()
    assert (case.weights["words"][1::3] == case.before["words"][1::3]).all()


@pytest.mark.parametrize("mode", MODES)
def test_local_rows_lose_nothing(mode):
    Case(**MODES[mode], hs=True, local=range(1, 5)).train_and_compare()


@pytest.mark.parametrize(("others", "kept"), [(-1, 1), (0, 1), (1, 0.75), (3, 0.25), (9, 0)])
def test_a_composed_row_yields_to_others_that_moved_it_the_same_way(others, kept):
    def change(interference):
        case = Case(has_subwords=True, overlap_damping=0.25 / 0.01, hs=True, negative=0)
        case.texts, case.tags = [[2, 0, 0]], [[]]
        case.reference.keep[:] = 2**32 - 1
        case.worker.load(case.job(), KEY, 0.01, 0.01)
        # An idle second worker ends the turns after one word, while the first still buffers rows.
        _inner.advance([case.worker, Case().worker], 1, 1000)
        case.weights["words"][2] += interference * 3
        moved = case.weights["words"][2].copy()
        _inner.advance([case.worker], 1000)
        return case.weights["words"][2] - moved

    alone = change(0)
    assert np.abs(alone).max() > 1e-3
    np.testing.assert_allclose(change(others * alone), kept * alone, atol=1e-5)


@pytest.mark.parametrize(
    ("offsets", "rows", "scales"),
    [
        ([0, 1], [0], 3),
        ([0, 2, 1], [0], 3),
        ([0, 1, 2], [0, 3], 4),
        ([0, 1, 2], [-1, 0], 4),
        ([0, 1, 2], [0, 1], 3),
    ],
)
def test_subword_lists_that_do_not_fit_are_refused(offsets, rows, scales):
    subwords = _inner.MatrixView(np.zeros((3, 4), np.float32))
    subword_lists = (
        np.array(offsets, np.int64),
        np.array(rows, np.int32),
        np.ones(scales, np.float32),
        subwords,
    )
    with pytest.raises(ValueError, match="lists of subwords"):
        _inner.MatrixView(np.zeros((2, 4), np.float32), subwords=subword_lists)


@pytest.mark.parametrize("mode", ["dbow", "dm", "dm-concat"])
def test_inference_is_the_same_update_with_the_model_frozen(mode):
    alone = MODES[mode] | {"cursors": 1}
    case, seed, rates = Case(**alone, hs=True, inferring=True), 9, (RATE, RATE / 2)
    text, reference = case.texts[3], case.reference
    assert case.worker.infer(*flatten([text, [-1]], np.int32), seed, 2, *rates) == 1
    key = random_at(seed, 1)
    for word in text:
        key = random_at(key, word + 1) if word >= 0 else key
    start = [((random_at(key, i) >> 40) / 2**24 - 0.5) / 20 for i in range(20)]
    case.before["documents"][0] = reference.weights["documents"][0] = start
    case.before["documents"][1] = reference.weights["documents"][1] = case.weights["documents"][1]
    reference.frozen_outputs, reference.multipliers["words"] = True, [0]
    for rate in rates:
        key = random_at(~key & MASK, 1)
        tags = [0, 0] if mode == "dm-concat" else [0]
        reference.train([text], [tags], key, random_at(key, MASK), rate, rate)
    case.compare()


def test_jobs_cut_inside_a_text_lose_no_window():
    whole, parts = (Case(hs=True, negative=0) for _ in range(2))
    job = whole.job()
    whole.worker.load(job, KEY, RATE, RATE, 1000)
    for start in range(0, len(job.ids), 4):
        stop = min(start + 4, len(job.ids))
        parts.worker.load(job._replace(start=start, stop=stop), KEY, RATE, RATE, 1000)
    assert parts.worker.trained_words == whole.worker.trained_words
    whole.reference.weights = parts.weights
    whole.compare()


@pytest.mark.parametrize("inputs", [1, 2])
def test_each_block_of_negatives_sees_the_inputs_as_the_last_left_them(inputs):
    """The rate is so high that the order matters, which the other comparisons avoid."""
    random, rate = np.random.default_rng(0), 0.3
    words, targets = random.normal(0, 0.3, (2, 4, 21)).astype(np.float32)
    hidden, expected = words[1 : 1 + inputs].astype(np.float64), targets.astype(np.float64)
    for block in np.split(np.array([0] + [3] * 19), [6, 12, 18]):
        gradients = rate * ((block == 0) - 1 / (1 + np.exp(-hidden @ expected[block].T)))
        # A single input meets a repeated row as its last use left it.
        seen, error = expected if inputs == 1 else expected.copy(), 0
        for row, gradient in zip(block, gradients.T, strict=True):
            error += np.outer(gradient, seen[row])
            expected[row] += gradient @ hidden
        hidden += error
    # Word 3 is every negative, and the job trains only the prediction of word 0.
    tables = _inner.Tables(np.full(4, 2**32 - 1, np.uint32), np.array([0.0, 0, 0, 1]), None, None)
    rows = _inner.MatrixView(words), None, None, _inner.MatrixView(targets)
    options = DEFAULTS | {"combine": _inner.Combine.EACH, "negative": 19, "overlap_damping": 0}
    options["shrink_windows"] = False
    worker = _inner.Worker(tables, *rows, **options, exact_loss=False, tag_slots=0, padding=0)
    worker.load(Job(*flatten([range(1 + inputs)], np.int32), 0, 1, 0), KEY, rate, rate, 9)
    np.testing.assert_allclose(targets[0], expected[0], atol=1e-3)
    np.testing.assert_allclose(targets[3], expected[3], atol=1e-3)


def test_negatives_follow_their_weights():
    noise = np.array([0, 30, 1, 0, 8, 0.2, 15, 3, 3])
    words, targets = np.ones((9, 1), np.float32), np.zeros((9, 1), np.float32)
    tables = _inner.Tables(np.full(9, 2**32 - 1, np.uint32), noise)
    rows = _inner.MatrixView(words), None, None, _inner.MatrixView(targets)
    options = DEFAULTS | {"combine": _inner.Combine.MEAN, "reuse": 1, "overlap_damping": 0}
    worker = _inner.Worker(tables, *rows, **options, exact_loss=False, tag_slots=0, padding=0)
    worker.load(Job(*flatten([[0] * 8000], np.int32), 0, 8000, 0), KEY, 1e-9, 1e-9, 8000)
    draws = targets[1:, 0] / -0.5e-9
    expected = 40_000 * noise[1:] / noise.sum()
    assert (np.abs(draws - expected) <= 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"ids": np.full(TOKENS, WORDS, np.int32)},
        {"ids": np.zeros(TOKENS, np.int64)},
        {"offsets": np.array([0, 9, 8, 10, 37, 39, TOKENS], np.int64)},
        {"offsets": np.array([0, 9, 9, 10, 37, 39, TOKENS + 1], np.int64)},
        {"stop": TOKENS + 1},
        {"tags": np.full(8, DOCUMENTS, np.int64)},
        {"tags": None},
    ],
)
def test_a_bad_job_is_refused_before_anything_is_written(damage):
    case = Case(tagged=True)
    with pytest.raises(ValueError):
        case.worker.load(case.job()._replace(**damage), KEY, RATE, RATE, 1000)
    assert all((case.weights[name] == before).all() for name, before in case.before.items())


def test_a_worker_keeps_its_kernel_when_another_is_chosen(kernel):
    undisturbed, disturbed = Case(100), Case(100)
    undisturbed.worker.load(undisturbed.job(), KEY, 0.05, 0.05, 1000)
    _inner.use_kernel(next((name for name in _inner.kernel_names() if name != kernel), kernel))
    disturbed.worker.load(disturbed.job(), KEY, 0.05, 0.05, 1000)
    assert np.array_equal(disturbed.weights["words"], undisturbed.weights["words"])


def test_the_environment_can_force_a_kernel(kernel):
    command = [sys.executable, "-c", "import w2v._inner as i; print(i.kernel_name())"]
    environment = os.environ | {"W2V_ISA": kernel}
    assert subprocess.check_output(command, env=environment, text=True).strip() == kernel
    with pytest.raises(ValueError, match=f"W2V_ISA.*{kernel}"):
        _inner.use_kernel("mmx")
