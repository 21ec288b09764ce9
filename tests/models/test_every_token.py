"""Every token is offered once an epoch, under one schedule, and reaches its own row."""

import sys

import numpy as np
import pytest

from tests.models.tools import (
    MODES,
    On,
    Restartable,
    digest,
    make,
    strict_warnings,
    tagged,
    texts,
    topic_accuracy,
    train,
    untrained,
    write,
)
from w2v.models.doc2vec import TaggedDocument

pytestmark = strict_warnings


@pytest.fixture(autouse=True)
def real_workers(monkeypatch):
    """Run as many workers as a test asks for, however few cores there are."""
    monkeypatch.setenv("W2V_INTERLEAVE", "1")


def moved(before, after):
    return (before != after).any(axis=1)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_learns_the_topics(mode):
    # A wide window would tell PV-DM the topic, and leave the documents nothing to learn.
    model = make(mode, texts(), epochs=10, alpha=0.05, window=1)
    if hasattr(model, "dv"):
        least = {"dm-hs": 0.7, "dm-concat": 0.55}.get(mode, 0.9)  # gensim has 0.83 and 0.71
        assert topic_accuracy(model.dv.vectors, np.arange(200) % 4) > least
    if mode not in ("dbow", "dbow-hs", "dm-concat"):
        assert topic_accuracy(model.wv.vectors, [key[1] for key in model.wv.index_to_key]) > 0.9


@pytest.mark.parametrize("mode", ["sg", "cbow", "dbow-words", "dm", "cbow-ft"])
@pytest.mark.parametrize("kind", ["file", "list", "iterable"])
def test_one_long_text_is_trained_to_its_end(tmp_path, mode, kind):
    words = [f"w{i // 30}" for i in range(45_000)]
    model, corpus = untrained(mode, [words], workers=4, epochs=1, vector_size=4, window=2)
    before = model.wv.vectors.copy()
    if kind == "file":
        (tmp_path / "line").write_text(" ".join(words))
        counts = train(model, corpus_file=tmp_path / "line")
    else:
        counts = train(model, corpus if kind == "list" else Restartable(corpus))
    assert counts == (45_000, 45_000)
    assert moved(before, model.wv.vectors).all()


def test_inference_reads_a_long_document_to_its_end():
    model = make("dbow", texts(), epochs=10)
    vector = model.infer_vector(["t0w0"] * 10_000 + texts(2, 2000)[1], epochs=1)
    assert all(tag % 4 == 1 for tag, _ in model.dv.most_similar([vector], topn=5))


@pytest.mark.parametrize("batch_words", [1, 7, 50_000])
@pytest.mark.parametrize("deterministic", [False, True])
def test_the_job_size_never_changes_what_is_trained(batch_words, deterministic):
    model, corpus = untrained(
        "cbow", texts(1200, 10), batch_words=batch_words, workers=3, deterministic=deterministic
    )
    assert train(model, corpus) == (24_000, 24_000)


@pytest.mark.parametrize("deterministic", [False, True])
def test_uneven_lines_each_train_their_own_document(tmp_path, deterministic):
    corpus = texts(100, prefix="long" * 10) + [list("abcdefghij")] * 100
    path = write(tmp_path / "corpus", corpus)
    model = make("dbow", workers=4, batch_words=50, deterministic=deterministic)
    model.build_vocab(corpus_file=path)
    before = model.dv.vectors.copy()
    assert train(model, corpus_file=path) == (6000, 6000)
    assert moved(before, model.dv.vectors).all()


def test_more_workers_than_lines(tmp_path):
    path = write(tmp_path / "corpus", texts(3, 3))
    model = make("sg", workers=8, epochs=1)
    model.build_vocab(corpus_file=path)
    assert train(model, corpus_file=path) == (9, 9)


def test_a_corpus_of_one_job_gives_the_same_model_for_any_worker_count():
    assert digest(make("sg", texts(), workers=8)) == digest(make("sg", texts()))


@pytest.mark.parametrize("kind", ["file", "counted iterable", "texts only", "words only"])
def test_the_rate_falls_along_one_line_over_all_workers(tmp_path, kind):
    model, corpus = untrained("cbow", texts(), workers=8, batch_words=100, epochs=4)
    given = {
        "file": {"corpus_file": write(tmp_path / "corpus", corpus)},
        "counted iterable": {"corpus": corpus},
        "texts only": {"corpus": Restartable(corpus)},
        "words only": {"corpus": Restartable(corpus), "total_examples": None, "total_words": 4000},
    }[kind]
    rates = []
    note = On(epoch_end=lambda model: rates.append(model.min_alpha_yet_reached))
    train(model, **given, start_alpha=0.04, end_alpha=0, callbacks=[note])
    assert rates == pytest.approx([0.03, 0.02, 0.01, 0], abs=1e-9)
    assert (model.alpha, model.min_alpha) == (0.04, 0)


def test_a_blank_line_keeps_its_tag(tmp_path):
    corpus = texts(40)
    corpus[2] = []
    model = make("dm", corpus_file=write(tmp_path / "corpus", corpus))
    assert len(model.dv) == 40
    assert np.flatnonzero(~model.dv.vectors.any(axis=1)).tolist() == [2]


@pytest.mark.parametrize("mode", ["sg", "dm", "sg-ft"])
def test_a_one_shot_iterator_trains_every_epoch(mode):
    model, corpus = untrained(mode, texts())
    assert train(model, iter(corpus)) == (8000, 8000)
    assert digest(make(mode, iter(corpus), workers=-1)) == digest(model)
    twice, once = make(mode), iter(corpus)
    twice.build_vocab(once)
    train(twice, once)
    assert digest(twice) == digest(model)


@pytest.mark.parametrize("cache_corpus, passes", [(False, 4), (True, 1)])
def test_an_iterable_is_read_each_epoch_unless_it_is_cached(cache_corpus, passes):
    corpus = Restartable(texts())
    make("cbow", corpus, epochs=3, cache_corpus=cache_corpus)
    assert corpus.passes == passes


def test_a_callback_may_change_the_list_between_epochs():
    model, corpus = untrained("cbow", texts())
    halve = On(epoch_end=lambda model: corpus.__delitem__(slice(100, None)))
    assert train(model, corpus, callbacks=[halve]) == (6000, 6000)


def test_a_spent_source_is_an_error():
    class Spent:
        items = iter(texts())

        def __iter__(self):
            return self.items

    with pytest.raises(ValueError, match="used up"):
        make("cbow", Spent())
    model, corpus = make("cbow"), iter(texts())
    model.build_vocab(text for text in corpus)
    with pytest.raises(ValueError, match="used up"):
        train(model, corpus)


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and 17 GB of addresses")
def test_a_document_row_past_two_to_the_32_floats_is_its_own(tmp_path):
    size, corpus = 2**14, texts(4, 10, words=5)
    model = make("dbow", corpus, vector_size=size)
    last = 2**32 // size + 1  # an offset cut to 32 bits would be row 1
    model.dv.index_to_key = list(range(last + 1))
    mapped = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(last + 1, size))
    model.dv.vectors = mapped
    train(model, [TaggedDocument(corpus[0], [last])], total_examples=1)
    assert model.dv.vectors is mapped
    assert mapped[last].any() and not mapped[:3].any() and not mapped[last - 1].any()


@pytest.mark.parametrize("wrap", [list, Restartable])
def test_concatenation_refuses_another_number_of_tags(wrap):
    two_tags = [TaggedDocument(words, [i, "all"]) for i, words in enumerate(texts())]
    with pytest.raises(ValueError, match="dm_tag_count=1"):
        make("dm-concat", wrap(two_tags))
    model = make("dm-concat", wrap(two_tags), dm_tag_count=2)
    assert model.layer1_size == (2 + 10) * 16
    with pytest.raises(ValueError, match="dm_tag_count=2"):
        train(model, wrap(tagged(texts())))


def test_unknown_words_are_passed_over_and_unknown_tags_refused():
    model = make("dm", texts(8))
    before = model.dv.vectors.copy()
    for tag in 99, "new":
        with pytest.raises(ValueError, match=f"{tag}.*update=True"):
            train(model, [TaggedDocument(["t0w0", "t0w1"], [3, tag])])
    corpus = [TaggedDocument(["t0w0", "?", "t0w1"], [3])]
    assert train(model, corpus, total_examples=1) == (4, 6)
    assert np.flatnonzero(moved(before, model.dv.vectors)).tolist() == [3]


def test_the_lines_of_another_file_are_not_trained_into_the_first_files_rows(tmp_path):
    model = make("dm", corpus_file=write(tmp_path / "first", texts(40)))
    before, second = digest(model), write(tmp_path / "second", texts(9, seed=1))
    with pytest.raises(ValueError, match="tags of their own"):
        model.build_vocab(corpus_file=second, update=True)
    with pytest.raises(ValueError, match="tags of their own"):
        train(model, corpus_file=second)
    assert digest(model) == before


@pytest.mark.slow
def test_every_text_is_scored():
    model = make("sg-hs", texts(), vector_size=2)
    assert len(model.score([["t0w0"]] * 1_000_001)) == 1_000_001
    assert len(model.score(texts(), total_sentences=7)) == 7
