import re
from pathlib import Path

import numpy as np
import pytest

import w2v
from tests.optional import Optional
from w2v import Doc2Vec, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.phrases import FrozenPhrases

gensim = Optional("gensim")


@pytest.fixture
def vectors():
    return Word2Vec.load("words.w2v").wv


def test_similar(cli, vectors, topics):
    rows = cli("similar words.w2v cat -n 5").rows
    assert rows == [[word, f"{score:.4f}"] for word, score in vectors.most_similar("cat", topn=5)]
    assert {word for word, _ in rows} == set(topics[0]) - {"cat"}
    results = cli("similar words.w2v -n 1 cat --json zürich").json
    assert [result["query"] for result in results] == ["cat", "zürich"]
    assert results[1]["answers"][0]["key"] in topics[1]


def test_similar_reads_words_and_goes_on_after_a_typo(cli):
    outcome = cli("similar words.w2v -n 1", stdin=b"cat\nhrose\n\nparis\n", ok=False)
    assert [row[0] for row in outcome.rows] == ["cat", "paris"]
    assert "'hrose' is not among" in outcome.err


def test_similar_answers_for_the_words_that_it_knows(cli):
    outcome = cli("similar words.w2v cat zzzq paris --json", ok=False)
    assert (outcome.code, outcome.json) == (1, cli("similar words.w2v cat paris --json").json)
    assert "'zzzq'" in outcome.err
    rows = cli("similar words.w2v zzzq cat -n 1", ok=False).rows
    assert [row[0] for row in rows] == ["cat"]


def test_plot_and_evaluate_go_on_too(cli):
    outcome = cli("plot words.w2v cat zzzq dog --no-loss -o map.png --json", ok=False)
    assert [point["key"] for point in outcome.json["points"]] == ["cat", "dog"]
    Path("pairs").write_text("cat dog 9\ncat paris 1\n")
    outcome = cli("evaluate words.w2v corpus.txt pairs --json", ok=False)
    assert [result["test"] for result in outcome.json] == ["pairs"]
    assert "corpus.txt" in outcome.err


@pytest.mark.parametrize("flag", ["--vectors documents", ""])  # PV-DBOW trains nothing else.
def test_similar_documents(cli, flag):
    answers = cli(f"similar docs.w2v 3 {flag} --json").json[0]["answers"]
    assert [answer["key"] % 2 for answer in answers] == [1] * 10


@pytest.mark.parametrize("flag", ["", "--cosmul"])
def test_analogy(cli, vectors, flag):
    search = vectors.most_similar_cosmul if flag else vectors.most_similar
    answers = cli(f"analogy words.w2v cat paris dog --json {flag}").json["answers"]
    assert [tuple(answer.values()) for answer in answers] == search(["paris", "dog"], ["cat"])


@pytest.mark.parametrize("separator", ["\t", ",", ";", " "])
def test_evaluate(cli, vectors, separator):
    answer = vectors.most_similar(["paris", "dog"], ["cat"])[0][0]
    questions = f": first\ncat paris dog {answer}\ncat paris dog goat\n: second\nw x y z\n"
    Path("questions").write_text(questions, encoding="utf-8")
    pairs = "# rated\ncat dog 9\ncat paris 1\nparis London 8\ncat unicorn 5\n"
    Path("pairs").write_text(pairs.replace(" ", separator))
    analogies, rated = cli("evaluate words.w2v questions pairs --json").json
    assert (analogies["accuracy"], analogies["coverage"]) == (0.5, 2 / 3)
    assert [section["accuracy"] for section in analogies["sections"]] == [0.5, None]
    assert rated["spearman"] == vectors.evaluate_word_pairs("pairs", separator)[1][0]
    assert rated["coverage"] == 0.75
    assert cli("evaluate words.w2v questions --sections").rows[1:3] == [
        ["questions", "accuracy", "0.5000", "66.7%"],
        ["  first", "accuracy", "0.5000", ""],
    ]


def test_infer_prepares_text_as_training_did(cli):
    text = b"Cat, DOG; horse!\n\nParis London Berlin.\n"
    tokens = [["cat", "dog", "horse"], [], ["paris", "london", "berlin"]]
    expected = Doc2Vec.load("docs.w2v").infer_vectors(tokens)
    np.testing.assert_array_equal(cli("infer docs.w2v - --json", stdin=text).json, expected)
    assert cli("infer docs.w2v - --json --no-lower", stdin=text).json != expected.tolist()
    cli("infer docs.w2v - -o new.bin", stdin=text)
    written = w2v.KeyedVectors.load_word2vec_format("new.bin", binary=True)
    np.testing.assert_array_equal(written[["0", "1", "2"]], expected)
    rows = cli("infer docs.w2v - --similar 2 --epochs 50", stdin=text).rows
    assert [int(tag) % 2 for line, tag, _ in rows if line != "1"] == [0, 0, 1, 1]


NEWS = "".join(f"W{n} New York Times, x{n}\n\nBank of America y{n}\n" for n in range(9)).encode()
LEARN = "phrases - --lower --tokenize --threshold 1"


def test_phrases_keep_every_line(cli):
    assert cli(f"{LEARN} --english --passes 2 -o -", stdin=NEWS).out.splitlines() == [
        line
        for n in range(9)
        for line in (f"w{n} new_york_times x{n}", "", f"bank_of_america y{n}")
    ]


def test_phrases_are_listed_saved_and_used_again(cli):
    listed = {row[0] for row in cli(LEARN, stdin=NEWS).rows}
    assert listed == {"new_york", "york_times", "bank_of", "of_america"}
    cli(f"{LEARN} --save phrases.w2v", stdin=NEWS)
    assert FrozenPhrases.load("phrases.w2v").phrasegrams.keys() == listed
    assert cli("phrases - --model phrases.w2v -o -", stdin=b"in new york").out == "in new_york\n"
    assert cli("info phrases.w2v --json").json["phrases"] == 4


@pytest.mark.parametrize(
    "name", ["a.w2v", "a.kv", "a.bin", "a.txt", "a.glove", "a.gensim", "a.bin.gz", "a.w2v.xz"]
)
def test_each_format_is_written_by_name_and_read_by_contents(cli, name):
    if name == "a.gensim":
        pytest.importorskip("gensim")
    cli(f"convert words.w2v {name}")
    Path(name).rename("nameless")
    expected = cli("convert words.w2v -").out
    assert cli("convert nameless -o -").out == expected
    assert cli("convert - -", stdin=Path("nameless").read_bytes()).out == expected


def test_gensim_reads_what_convert_writes(cli, vectors):
    pytest.importorskip("gensim")
    for name in ("a.gensim", "a.bin", "a.glove"):
        cli(f"convert words.w2v {name}")
    read = gensim.models.KeyedVectors.load_word2vec_format
    for theirs in (
        gensim.models.Word2Vec.load("a.gensim").wv,
        read("a.bin", binary=True),
        read("a.glove", no_header=True),
    ):
        np.testing.assert_array_equal(theirs[vectors.index_to_key], vectors.vectors)


def test_the_projector_gets_two_files(cli, vectors):
    cli("convert words.w2v map.tsv --limit 5")
    np.testing.assert_array_equal(np.loadtxt("map.tsv", "f4", delimiter="\t"), vectors.vectors[:5])
    labels = Path("map.metadata.tsv").read_text(encoding="utf-8").splitlines()
    assert labels == vectors.index_to_key[:5]


def test_info(cli):
    facts = cli("info docs.w2v --json").json
    assert (facts["type"], facts["documents"], facts["dm"]) == ("Doc2Vec", 400, False)
    assert ["vector_size", "16"] in cli("info words.w2v").rows
    machine = cli("info --json").json
    assert (machine["cpu_budget"], machine["cpu_budget_reason"]) == w2v.cpu_budget()
    assert machine["kernel"] == w2v._inner.kernel_name()


def test_info_says_how_far_a_stopped_run_got(cli):
    class Stop(CallbackAny2Vec):
        def on_epoch_end(self, model):
            if len(model.loss_history) == 11:
                model.save("midway.w2v")
                model.stop_training()

    settings = {"epochs": 40, "vector_size": 4, "compute_loss": True, "checkpoint": "run.ckpt"}
    Word2Vec(corpus_file="corpus.txt", callbacks=[Stop()], **settings).save("stopped.w2v")
    for name in ("stopped.w2v", "midway.w2v", "run.ckpt"):
        facts = dict(cli(f"info {name}").rows)
        assert (facts["epochs"], facts["epochs_done"]) == ("40", "11")
    Word2Vec(corpus_file="corpus.txt", resume=True, **settings).save("resumed.w2v")
    assert cli("info resumed.w2v --json").json["epochs_done"] == 40


@pytest.mark.slow
def test_plot(cli, topics):
    cli("plot words.w2v -o loss.png")
    assert Path("loss.png").read_bytes().startswith(b"\x89PNG")
    drawn = cli("plot words.w2v cat paris --neighbours 2 -o map.svg --json").json
    assert drawn["loss"] == Word2Vec.load("words.w2v").loss_history
    sides = {(point["key"] in topics[0], point["x"] > 0) for point in drawn["points"]}
    assert (len(drawn["points"]), len(sides)) == (6, 2)
    assert "paris" in Path("map.svg").read_text(encoding="utf-8")


def test_evaluate_takes_bare_analogies_and_a_column(cli):
    Path("bare.txt").write_text("cat dog horse goat\nparis london berlin vienna\n")
    assert cli("evaluate words.w2v bare.txt --json").json[0]["asked"] == 2
    Path("raters.txt").write_text("cat dog 9 1\ncat paris 1 9\ndog berlin 1 9\n")
    assert "--column 2" in cli("evaluate words.w2v raters.txt", ok=False).err
    for column, sign in (("2", 1), ("3", -1)):
        (result,) = cli("evaluate words.w2v raters.txt --json --column", column).json
        assert result["pearson"] * sign > 0.9


def test_phrases_of_words_that_hold_the_delimiter(cli):
    Path("joined.txt").write_text("new_york times\n" * 9)
    joined = cli("phrases joined.txt --min-count 1 --threshold 0.1 -o -").out
    assert joined == "new_york_times\n" * 9


def test_word2vec_cs_flags_end_each_binary_row_with_a_line_feed(cli):
    cli("-train corpus.txt -output c.bin -size 2 -binary 1 -iter 1")
    rows = Path("c.bin").read_bytes().partition(b"\n")[2]
    assert re.fullmatch(rb"(\S+ .{8}\n){12}", rows, re.DOTALL)
