"""Recommendations, validation, warm starts and tuning on the command line."""

import itertools
import logging
import random
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import w2v
from w2v._cli.arguments import as_flags

SMALL = "--size 8 --sample 0 --min-count 1 --workers 1"
LOG = "--by user --column item --order time"


@pytest.fixture(autouse=True)
def inputs(workplace, topics):
    """Rated pairs, and a log in which each user walks some way round a ring of 30 items."""
    words = itertools.combinations(topics[0] + topics[1], 2)
    pairs = [f"{a}\t{b}\t{9 if (a in topics[0]) == (b in topics[0]) else 1}\n" for a, b in words]
    Path("pairs.tsv").write_text("".join(pairs), encoding="utf-8")
    rows = [(user, (user + step) % 30, step) for user in range(120) for step in range(6)]
    random.Random(1).shuffle(rows)
    log = pd.DataFrame(rows, columns=["user", "item", "time"])
    log.to_csv("log.csv", index=False)
    log.to_parquet("log.parquet")
    Path("lines.txt").write_text("".join(f"{n} {n + 1} {n + 2}\n" for n in range(27)))


def events(name="log.parquet"):
    return w2v.Events(name, by="user", item="item", order="time")


@pytest.fixture
def items(cli):
    """A model whose keys are integers."""
    cli(f"train log.parquet {LOG} --hold-out 1 {SMALL} --sg --window 2 --epochs 30 -o items.w2v")
    return w2v.load("items.w2v")


def test_recommend_answers_as_the_model_does(cli, items):
    (expected,) = items.recommend([[3, 4, 5]], 2)
    assert expected[0][0] == 6
    assert [row[0] for row in cli("recommend items.w2v 3 4 5 -n 2").rows] == [
        str(key) for key, _ in expected
    ]
    (found,) = cli("recommend items.w2v 3 4 5 -n 2 --json").json
    assert [answer["key"] for answer in found["answers"]] == [key for key, _ in expected]
    assert len(cli("recommend items.w2v 3 4 5 -n 99").rows) == 27
    assert len(cli("recommend items.w2v 3 4 5 -n 99 --seen").rows) == 30
    Path("stock").write_text("20\n7 new\n")
    assert [row[0] for row in cli("recommend items.w2v 3 4 5 --among stock").rows] == ["7", "20"]


@pytest.mark.parametrize("log", ["log.csv", "log.parquet"])
def test_recommend_for_each_user_of_a_log(cli, items, log):
    rows = cli(f"recommend items.w2v --histories {log} {LOG} -n 1").rows
    best = [str(answer[0][0]) for answer in items.recommend(events(), 1)]
    assert {row[0]: row[1] for row in rows} == dict(
        zip(map(str, events().owners()), best, strict=True)
    )


def test_an_unknown_item_does_not_cost_the_answer(cli, items):
    outcome = cli("recommend items.w2v 4 5 nothing -n 1", ok=False)
    assert "nothing" in outcome.err and len(outcome.rows) == 1


def test_evaluate_on_histories(cli, items):
    assert items.corpus_total_words == 120 * 5
    expected = items.evaluate_next_item(events(), 3)
    assert expected["model"]["hit_rate"] > 0.9 > expected["popular"]["hit_rate"]
    assert cli(f"evaluate items.w2v log.parquet {LOG} -n 3 --json").json == expected
    rows = cli("evaluate items.w2v lines.txt --next-item").rows
    assert [row[0] for row in rows[1:]] == ["model", "cosine", "popular", "cooccurrence"]


def test_validation_is_shown_kept_and_drawn(cli):
    outcome = cli(f"train corpus.txt {SMALL} --epochs 5 --validation pairs.tsv --json -o m.w2v")
    scores = outcome.json["validation"]
    assert len(scores) == 5 and f"validation {scores[-1]:.4f}" in outcome.err
    assert scores[-1] == pytest.approx(cli("evaluate m.w2v pairs.tsv --json").json[0]["spearman"])
    assert cli("info m.w2v --json").json["validation_history"] == scores
    assert cli("plot m.w2v -o curves.svg --json").json["validation"] == scores
    assert "Validation" in Path("curves.svg").read_text(encoding="utf-8")


def test_patience_ends_a_run_that_is_then_written(cli):
    line = f"train corpus.txt {SMALL} --epochs 50 --validation pairs.tsv --patience 2 --json"
    found = cli(f"{line} --checkpoint run.ckpt -o m.w2v").json
    assert found["kept_epoch"] + 2 == len(found["validation"]) < 50
    score = cli("evaluate m.w2v pairs.tsv --json").json[0]["spearman"]
    assert score == pytest.approx(max(found["validation"]))
    again = cli(f"{line} --checkpoint run.ckpt --resume -o again.w2v").json
    assert again["validation"] == found["validation"]
    assert np.array_equal(*(w2v.load(name).wv.vectors for name in ("m.w2v", "again.w2v")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "histories"),
    [
        ("--hold-out 1 --validation log.csv", events),
        ("--hold-out 1 --patience 9", events),
        ("--hold-out 2 --patience 9", lambda: events().without_last()),
        ("--validation lines.txt --next-item", lambda: [[n, n + 1, n + 2] for n in range(27)]),
    ],
)
def test_validation_on_histories(cli, flags, histories):
    found = cli(f"train log.parquet {LOG} {SMALL} {flags} --json -o m.w2v").json
    expected = w2v.load("m.w2v").evaluate_next_item(histories())["model"]["hit_rate"]
    assert found["validation"][found["kept_epoch"] - 1] == expected > 0


def test_validating_on_what_is_trained_is_refused(cli):
    line = f"train log.csv {LOG} {SMALL} --validation log.csv -o m.w2v"
    assert "--hold-out 1" in cli(line, ok=False).err
    cli(f"train log.csv {LOG} {SMALL} -o m.w2v")
    assert "--hold-out 1" in cli(f"evaluate m.w2v log.parquet {LOG}", ok=False).err


def test_a_log_is_split_at_a_time(cli):
    cli(f"train log.csv {LOG} {SMALL} --before 5 -o m.w2v")
    model = w2v.load("m.w2v")
    assert model.corpus_total_words == 120 * 5
    found = cli(f"evaluate m.w2v log.csv {LOG} --seen --json").json
    assert found == model.evaluate_next_item(events(), exclude_seen=False)


@pytest.mark.parametrize("name", ["words.w2v", "words.bin"])
def test_init_gives_its_size_and_its_words(cli, name):
    cli("convert words.w2v words.bin")
    Path("new.txt").write_text("cat llama dog\n" * 200)
    old = w2v.load("words.w2v").wv
    for flag, moved in ("--freeze", set()), ("", {"cat", "dog"}):
        cli(f"train new.txt --sample 0 --init {name} {flag} -o m.w2v")
        new = w2v.load("m.w2v").wv
        assert set(new.index_to_key) == {*old.index_to_key, "llama"}
        assert {key for key in old.index_to_key if (new[key] != old[key]).any()} == moved


@pytest.fixture
def few_trials(caplog):
    """Press Ctrl-C when the sixth trial is logged."""

    def interrupt(record):
        if record.getMessage().startswith("trial 6"):
            raise KeyboardInterrupt
        return True

    caplog.set_level(logging.INFO, "w2v.tune")
    logging.getLogger("w2v.tune").addFilter(interrupt)
    yield
    logging.getLogger("w2v.tune").removeFilter(interrupt)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "corpus.txt --validation pairs.tsv",
        "corpus.txt --validation=pairs.tsv --doc2vec --epochs 2",
        "corpus.txt --validation pairs.tsv --init pre.bin --epochs 2",
        f"log.csv {LOG} --hold-out 1 --epochs 2",
        "edges.txt --graph --num-walks 3 --walk-length 9 --validation lines.txt --next-item",
    ],
)
def test_tune_prints_a_line_that_trains_the_winner_again(cli, few_trials, flags):
    Path("edges.txt").write_text(
        "".join(f"{n} {(n + k) % 30}\n" for n in range(30) for k in (1, 2))
    )
    cli(f"train corpus.txt {SMALL} -o pre.bin")
    outcome = cli(f"tune {flags} {SMALL} --seconds 600 -o", "the best.w2v")
    assert "trial 5" in outcome.err and "held out" in outcome.err
    assert ("--q " in outcome.out) == ("--graph" in flags)
    tuned = w2v.load("the best.w2v").wv.vectors
    Path("the best.w2v").unlink()
    program, *words = shlex.split(outcome.out)
    cli("", *words)
    assert program == "w2v" and np.array_equal(w2v.load("the best.w2v").wv.vectors, tuned)


def test_every_trial_can_be_trained_again_from_its_flags(cli, few_trials):
    for data in "corpus.txt --epochs 2", "corpus.txt --doc2vec --epochs 2":
        line = f"{data} --size 8 --min-count 1 --workers 1 -q -o m.w2v"
        trials = cli(f"tune {line} --validation pairs.tsv --seconds 600 --json").json["trials"]
        assert len({str(trial["settings"]) for trial in trials}) == 6
        for trial in trials:
            cli(f"train {line}", *as_flags(trial["settings"]))
            model = w2v.load("m.w2v")
            assert {name: getattr(model, name) for name in trial["settings"]} == trial["settings"]


def test_tune_reads_a_pipe_and_reports_as_json(cli, few_trials):
    line = f"tune - --validation pairs.tsv {SMALL} --window 3 --epochs 2 --seconds 600 -q --json"
    found = cli(f"{line} -o m.bin", stdin=Path("corpus.txt").read_bytes()).json
    # Every trial ranks these pairs perfectly, so none is better than the first.
    assert found["settings"] == found["trials"][0]["settings"]
    assert "window" not in found["settings"] and "--window 3" in found["command"]
    assert found["held_out_score"] > 0 and len(w2v.load("m.bin")) == 12


TRAIN, TUNE = "train corpus.txt -o m.w2v", "tune corpus.txt --seconds 600 -o m.w2v"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} --patience 2", "Pass --validation"),
        (f"{TRAIN} --validation nowhere", "nowhere"),
        (f"{TRAIN} --validation lines.txt --next-item", "known item"),
        (f"{TRAIN} --next-item", "--validation FILE"),
        (f"{TRAIN} --hold-out 1", "need --by"),
        (f"train log.csv {LOG} --hold-out 6 -o m.w2v", "--hold-out leaves nothing"),
        (f"{TRAIN} --freeze", "--init"),
        (f"{TRAIN} --init words.w2v --size 8", "--vector-size 16"),
        ("train corpus.txt --init words.w2v -o words.w2v", "also an input"),
        ("train corpus.txt --validation lines.txt -o lines.txt", "also an input"),
        (TUNE, "--validation FILE"),
        (f"{TUNE} --validation few.tsv", "too few items"),
        (f"{TUNE} --validation pairs.tsv --patience 2", "unrecognized arguments: --patience"),
        ("tune corpus.txt --validation pairs.tsv -o m.w2v", "--seconds"),
        ("tune corpus.txt --validation pairs.tsv --seconds 9", "-o model.w2v"),
        ("recommend words.w2v", "--histories"),
        ("recommend words.w2v --histories log.csv", "--column"),
        ("recommend words.w2v cat --among lines.txt", "no item that the model knows"),
        ("recommend docs.w2v cat", "--dbow-words"),
        ("recommend words.w2v --histories blank.txt", "has no items"),
        (f"{TRAIN} --validation corpus.txt", "would measure memory"),
        (f"{TRAIN} --validation prose.txt", "or add --next-item"),
    ],
)
def test_mistakes_are_named(cli, line, message):
    Path("few.tsv").write_text("cat\tdog\t9\ncat\tparis\t1\ndog\tberlin\t2\n")
    Path("blank.txt").write_text("\n")
    Path("prose.txt").write_text("cat dog horse mouse goat\n" * 9)
    assert message in cli(line, ok=False).err.splitlines()[-1]
    assert not Path("m.w2v").exists()


def test_tune_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "extra `tune`" in cli(f"{TUNE} --validation pairs.tsv", ok=False).err
