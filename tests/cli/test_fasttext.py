"""The commands on models with n-grams."""

import gzip
import shutil
import subprocess
from pathlib import Path

import pytest

from w2v import FastText, load

TRAIN = "train corpus.txt -q --size 16 --sample 0 --epochs 10 --workers 1 --bucket 2000"


@pytest.fixture(params=["fast.w2v", "fast.kv", "fast.bin", "fast.bin.gz"])
def model(request, cli):
    cli(f"{TRAIN} -o {request.param}" + " --format fasttext" * ("bin" in request.param))
    return request.param


def test_the_flags_choose_fasttext(cli):
    cli("train corpus.txt -q --fasttext -o default.w2v")
    cli(f"{TRAIN} --min-n 2 --max-n 4 -o chosen.w2v")
    models = map(FastText.load, ["default.w2v", "chosen.w2v"])
    assert [(m.min_n, m.max_n, m.bucket) for m in models] == [(3, 6, 2_000_000), (2, 4, 2000)]
    assert Path("default.w2v").stat().st_size < 200_000
    assert "--doc2vec" in cli(f"{TRAIN} --dbow -o x.w2v", ok=False).err
    assert "graphs" in cli(f"{TRAIN} --graph -o x.w2v", ok=False).err
    assert "--max-n" in cli(f"{TRAIN} --max-n -1 -o x.w2v", ok=False).err
    assert "--fasttext" in cli("train corpus.txt --format fasttext -o x.bin", ok=False).err


def test_queries_answer_for_unseen_words(cli, topics, model):
    for more in ("", "--limit 11"):
        assert {row[0] for row in cli(f"similar {model} horses -n 3 {more}").rows} <= {*topics[0]}
    assert cli(f"analogy {model} cats dogs londons -n 1").rows[0][0] in topics[1]
    facts = cli(f"info {model} --json").json
    assert (facts["words"], facts["min_n"], facts["max_n"], facts["bucket"]) == (12, 3, 6, 2000)


def test_a_warm_start_takes_its_settings_from_the_file(cli, model):
    Path("new.txt").write_text("cat dog puppy\n" * 9)
    cli(f"train new.txt -q --fasttext --init {model} --freeze -o warm.w2v")
    old, new = load(model), load("warm.w2v").wv
    assert (getattr(old, "wv", old)["horses"] == new["horses"]).all() and new.has_index_for("puppy")
    assert "--bucket 2000" in cli(f"train new.txt --bucket 9 --init {model} -o x.w2v", ok=False).err


def test_evaluation_covers_unseen_words(cli, model):
    Path("pairs.tsv").write_text("Horses\tsheep\t9\nlondons\tberlins\t8\nhorses\tberlins\t1\n")
    Path("questions.txt").write_text(": all\ncat dog parisian viennas\n")
    pairs, questions = cli(f"evaluate {model} pairs.tsv questions.txt --json").json
    assert pairs["coverage"] == questions["coverage"] == 1 and pairs["pearson"] > 0.9


def test_conversions_keep_the_ngrams_or_say_that_they_do_not(cli, model):
    pytest.importorskip("gensim")
    answer = cli(f"similar {model} horses").out
    for output in ("again.w2v", "again.kv", "again.gensim", "again.bin --format fasttext"):
        cli(f"convert {model} {output}")
        assert cli(f"similar {output.split()[0]} horses").out == answer
    for output in ("plain.bin", "plain.npz"):
        assert "without the n-grams" in cli(f"convert {model} {output}").err
    assert "Word2Vec" in cli("convert words.w2v x.bin --format fasttext", ok=False).err


def test_a_piped_or_cut_file(cli):
    cli(f"{TRAIN} -o fast.bin --format fasttext")
    data = Path("fast.bin").read_bytes()
    assert (
        cli("similar - horses", stdin=gzip.compress(data)).out == cli("similar fast.bin horses").out
    )
    Path("cut.bin").write_bytes(data[:-5])
    assert "cut short" in cli("info cut.bin", ok=False).err


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs Facebook's fasttext program")
def test_a_classifier_is_named_and_its_words_are_used(cli):
    Path("labelled.txt").write_text("__label__a cat dog\n__label__b paris rome\n")
    train = "fasttext supervised -input labelled.txt -output classifier -thread 1 -verbose 0"
    subprocess.run(train.split(), check=True)
    for command in ("similar classifier.bin cat", "convert classifier.bin words.vec"):
        assert "supervised" in cli(command).err
