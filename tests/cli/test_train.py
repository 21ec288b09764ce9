import gzip
import inspect
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import Doc2Vec, FastText, KeyedVectors, Word2Vec
from w2v._cli.arguments import SETTINGS

SMALL = "--size 8 --epochs 1 --workers 1"


def test_the_first_command_needs_no_options(cli):
    outcome = cli("train corpus.txt -o model.w2v")
    model = Word2Vec.load("model.w2v")
    assert model.wv.vectors.shape == (12, 100)
    assert len(model.loss_history) == model.chosen_settings["epochs"]
    assert f"--epochs {model.epochs}" in outcome.err
    assert outcome.out == ""
    for part in ("training: 100%", "words/s", "loss", "Wrote 12 vectors"):
        assert part in outcome.err


def test_every_setting_is_a_flag_whose_help_gives_the_true_default():
    arguments = {
        **inspect.signature(FastText).parameters,
        **inspect.signature(Doc2Vec).parameters,
        **inspect.signature(Word2Vec).parameters,
    }
    objects = {"sentences", "documents", "hashfxn", "trim_rule", "callbacks", "dv", "kwargs"}
    otherwise = {"corpus_file", "settings", "comm", "progress", "cache_corpus", "word_ngrams"}
    assert SETTINGS.keys() == arguments.keys() - objects - otherwise
    for name, setting in SETTINGS.items():
        assert setting.default == arguments[name].default, name


@pytest.mark.parametrize("defaults", ["auto", "gensim"])
def test_flags_give_the_model_that_python_gives(cli, defaults):
    flags = f"--vector_size 8 --hs 1 --negative=0 --seed 7 --threads 1 --defaults {defaults}"
    cli(f"train --sg corpus.txt -o m.w2v {flags}")
    settings = {"sg": 1, "vector_size": 8, "hs": 1, "negative": 0, "seed": 7, "workers": 1}
    if defaults == "auto":
        expected = w2v.train("corpus.txt", **settings)
    else:
        expected = Word2Vec(corpus_file="corpus.txt", **settings)
    np.testing.assert_allclose(Word2Vec.load("m.w2v").wv.vectors, expected.wv.vectors, atol=1e-6)


def test_a_key_that_the_format_cannot_hold_is_refused_before_training(cli):
    Path("log.csv").write_text("user,item\n" + "1,whole milk\n1,soda\n" * 9)
    outcome = cli("train log.csv --by user --column item -o items.bin", ok=False)
    assert "whole milk" in outcome.err and "loss" not in outcome.err


def test_standard_input_and_output(cli):
    from_file = cli(f"train corpus.txt -o - {SMALL}")
    piped = cli(f"train - -o - -q {SMALL}", stdin=gzip.compress(Path("corpus.txt").read_bytes()))
    assert piped.out.startswith("12 8\n")
    assert (piped.out, piped.err) == (from_file.out, "")


def test_raw_prose_from_several_files(cli):
    Path("a.txt").write_bytes("The Café, it's shut.".encode("latin-1"))
    Path("b.txt").write_bytes(b"THE end!")
    cli(f"train a.txt {SMALL} b.txt -o v.bin --lower --tokenize --min-count 1 --encoding latin-1")
    words = KeyedVectors.load_word2vec_format("v.bin", binary=True).index_to_key
    assert sorted(words) == ["café", "end", "it's", "shut", "the"]


def test_doc2vec_writes_documents_unless_told_otherwise(cli):
    summary = cli(f"train corpus.txt --doc2vec -o docs.txt --json {SMALL}").json
    assert (summary["words"], summary["documents"], len(summary["loss"])) == (12, 400, 1)
    assert KeyedVectors.load_word2vec_format("docs.txt").index_to_key == list(map(str, range(400)))
    cli(f"train corpus.txt --dm-concat --vectors words -o words.txt {SMALL}")
    assert "cat" in KeyedVectors.load_word2vec_format("words.txt")


@pytest.mark.parametrize(("flags", "sg", "alpha"), [("", 0, 0.05), ("-cbow 0", 1, 0.025)])
def test_word2vec_c_flags_and_defaults(cli, flags, sg, alpha):
    cli(f"-train corpus.txt -output out -size 8 -threads 1 -binary 1 -sample 1e-2 -iter 2 {flags}")
    expected = Word2Vec(
        corpus_file="corpus.txt",
        **{"vector_size": 8, "workers": 1, "sample": 1e-2, "epochs": 2},
        **{"sg": sg, "alpha": alpha, "min_alpha": alpha * 1e-4},
    )
    vectors = KeyedVectors.load_word2vec_format("out", binary=True).vectors
    np.testing.assert_allclose(vectors, expected.wv.vectors, atol=1e-6)


def test_word2vec_c_vocabulary_files(cli):
    assert cli("-train corpus.txt -save-vocab vocab -debug 0").err == ""
    lines = Path("vocab").read_text(encoding="utf-8").splitlines()
    assert lines[0] == "</s> 400"
    assert sum(int(line.split()[1]) for line in lines[1:]) == 8000
    assert cli("train corpus.txt --save-vocab -").out.splitlines() == lines[1:]
    Path("vocab").write_text("</s> 400\ncat 700\ndog 600\nrare 1\n")
    cli("train -train corpus.txt -read-vocab vocab -output v.bin")  # Text, whatever its name.
    assert KeyedVectors.load_word2vec_format("v.bin").index_to_key == ["cat", "dog"]


@pytest.mark.parametrize("more", ["", "--max-vocab-size 999"])  # The second splits in Python.
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_word2vec_c_splits_only_at_space_tab_and_line_feed(cli, monkeypatch, pack, more):
    monkeypatch.setattr("w2v._io.decoding.CHUNK_BYTES", 64)
    words = ["10\xa0km", "東\u3000京", "a\vb\fc\x1cd", "e\x85f\u2028", "\xa0", "plain"]
    line = " ".join(words[:3]) + "\t" + " ".join(words[3:]) + " pla\rin\r\n"
    Path("odd").write_bytes(pack(line.encode() * 200))
    cli(f"-train odd -save-vocab vocab {more}")
    counted = Path("vocab").read_bytes().decode().split("\n")[1:-1]
    assert set(counted) == {"plain 400", *(f"{word} 200" for word in words[:-1])}
    for binary in (0, 1):
        cli(f"-train odd -read-vocab vocab -output v -binary {binary} -size 4 -iter 1 {more}")
        assert set(KeyedVectors.load_word2vec_format("v", binary=binary).index_to_key) == set(words)
    assert "km 200" in cli("train odd --save-vocab -").out.splitlines()


def test_word2vec_c_classes(cli, topics):
    cli("-train corpus.txt -output classes -classes 2 -sample 0 -size 16 -threads 1")
    classes = dict(map(str.split, Path("classes").read_text(encoding="utf-8").splitlines()))
    assert sorted(sorted({classes[word] for word in topic}) for topic in topics) == [["0"], ["1"]]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch SIGTERM")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_checkpoint_that_resumes_to_the_same_vectors(cli, spawn, number):
    command = "train corpus.txt -q --workers 1 --size 8 --epochs 60 --resume --checkpoint"
    # Slow the run down, so that the signal always finds it under way.
    slowed = (
        "import signal, sys, time; from w2v._cli import main;"
        "from w2v.models.callbacks import CallbackAny2Vec;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "CallbackAny2Vec.on_epoch_begin = lambda *_: time.sleep(0.2); sys.exit(main.main())"
    )
    process = spawn("-c", slowed, *command.split(), "run.ckpt", "-o", "resumed.bin")
    while not Path("run.ckpt").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    assert "saved run.ckpt" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert not Path("resumed.bin").exists()
    assert 0 < cli("info run.ckpt --json").json["epochs_done"] < 60

    cli(f"{command} run.ckpt -o resumed.bin")
    cli(f"{command} other.ckpt -o unbroken.bin")
    assert Path("resumed.bin").read_bytes() == Path("unbroken.bin").read_bytes()
