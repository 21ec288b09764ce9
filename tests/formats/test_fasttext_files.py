"""FastText in Facebook's files, against Facebook's own program, and in gensim's."""

import bz2
import gzip
import io
import random
import shutil
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.formats.saved import from_bytes, to_bytes
from w2v import FastText, KeyedVectors, Word2Vec
from w2v.models.fasttext import load_facebook_model, load_facebook_vectors, save_facebook_model

KNOWN = ["walking", "talking", "café", "日本語", "🚑", "a", "river", "rivers", "stream", "brook"]
WORDS = [*KNOWN, "</s>", "stalking", "cafés", "日本", "🚑x", "b", "zzzzzz"]
SMALL = {"vector_size": 6, "bucket": 300, "min_count": 1, "sample": 0, "workers": 1}
LOADERS = [load_facebook_model, load_facebook_vectors]
draw = random.Random(0)
TEXTS = [draw.choices(KNOWN[line % 2 :: 2], range(1, 6), k=12) for line in range(300)]


def facebook(*arguments, stdin=b""):
    if not shutil.which("fasttext"):
        pytest.skip("needs Facebook's fasttext program")
    command = ["fasttext", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def trained_by_facebook(folder, command="skipgram", flags="", more=b"", encoding="utf-8"):
    label = "__label__{} " * (command == "supervised")
    lines = (label.format(n % 2) + " ".join(text) + "\n" for n, text in enumerate(TEXTS))
    (folder / "text").write_bytes("".join(lines).encode(encoding, "replace") + more)
    flags = f"-dim 6 -bucket 300 -minCount 1 -t 1 -thread 1 -epoch 2 -verbose 0 {flags}"
    facebook(command, "-input", folder / "text", "-output", folder / "fb", *flags.split())
    return folder / "fb.bin"


def assert_answers_as_facebook(wv, path, words=WORDS, spelled=None):
    asked = b"\n".join(spelled or map(str.encode, words))
    lines = facebook("print-word-vectors", path, stdin=asked).splitlines()
    theirs = np.array([line.split()[1:] for line in lines], float)
    assert wv[words] == pytest.approx(theirs, rel=2e-4, abs=1e-6)  # It prints five digits.


def exported(model, **options):
    save_facebook_model(model, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def model():
    return FastText(TEXTS, **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command, flags",
    [("skipgram", ""), ("cbow", "-minn 1 -maxn 2"), ("skipgram", "-loss hs"), ("cbow", "-maxn 0")],
)
def test_facebooks_file_gives_its_vectors_and_is_written_again(tmp_path, command, flags):
    path = trained_by_facebook(tmp_path, command, flags)
    words = [*KNOWN, "</s>"] if "-maxn 0" in flags else WORDS
    for mmap in (None, "r"):
        model = load_facebook_model(path, mmap=mmap)
        for wv in (load_facebook_vectors(path, mmap=mmap), from_bytes(to_bytes(model)).wv):
            assert_answers_as_facebook(wv, path, words)
            assert np.array_equal(wv[wv.index_to_key], wv.vectors) and wv.most_similar("river")
        assert exported(model) == path.read_bytes()
    assert model.sample == 0  # fastText's -t 1 keeps every word.
    assert (model.sg, model.hs) == (command == "skipgram", "hs" in flags)


@pytest.mark.parametrize(
    "settings", [{}, {"sg": 1, "hs": 1}, {"min_n": 1, "max_n": 2}, {"bucket": 0}], ids=str
)
def test_facebook_reads_ours(tmp_path, settings):
    model = FastText([[*text, "</s>"] for text in TEXTS], **SMALL | settings)
    words = WORDS if model.bucket else [*KNOWN, "</s>"]
    for what in (model, model.wv):
        save_facebook_model(what, tmp_path / "ours.bin")
        assert_answers_as_facebook(model.wv, tmp_path / "ours.bin", words)
        loaded = load_facebook_model(tmp_path / "ours.bin").wv
        assert loaded[words] == pytest.approx(model.wv[words], abs=1e-6)


def test_words_in_another_encoding_or_in_none(tmp_path):
    path = trained_by_facebook(tmp_path, encoding="latin-1")
    spelled = ["café".encode("latin-1"), "cafés".encode("latin-1")]
    assert_answers_as_facebook(load_facebook_vectors(path, "latin-1"), path, WORDS[2::10], spelled)
    model = load_facebook_model(path)
    assert_answers_as_facebook(model.wv, path, ["caf\\xe9"], spelled[:1])
    assert exported(from_bytes(to_bytes(model))) == path.read_bytes()
    latin = load_facebook_model(path, "latin-1")
    save_facebook_model(latin, tmp_path / "utf8.bin")
    assert_answers_as_facebook(latin.wv, tmp_path / "utf8.bin", ["café"])


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_training_goes_on_where_facebook_stopped(tmp_path, loss, mmap):
    path = trained_by_facebook(tmp_path, flags=f"-loss {loss} -epoch 5")
    saved, losses = path.read_bytes(), []
    for forget in (False, True):
        model = load_facebook_model(path, mmap=mmap)
        if forget:
            model.init_weights()
        before = model.wv["stalking"]
        model.train(TEXTS, total_words=3600, epochs=1, start_alpha=0.001, compute_loss=True)
        losses.append(model.get_latest_training_loss())
        assert (model.wv["stalking"] != before).any()
    assert losses[0] < 0.8 * losses[1] and path.read_bytes() == saved
    assert (model.negative == 0) == (loss == "hs")


def test_a_tree_survives_the_file_or_else_its_nodes_start_afresh():
    model = FastText(TEXTS, hs=1, negative=0, sorted_vocab=0, **SMALL)
    again = load_facebook_model(io.BytesIO(exported(model)))
    assert again.score(TEXTS[:9]) == pytest.approx(model.score(TEXTS[:9]))
    model.build_vocab([["new"] * 9999], update=True)
    assert not load_facebook_model(io.BytesIO(exported(model))).syn1.any()


@pytest.mark.parametrize("flags", ["", "-minn 2 -maxn 4", "-wordNgrams 2"])
def test_a_classifier_is_named_and_gives_its_word_vectors(tmp_path, flags):
    path = trained_by_facebook(tmp_path, "supervised", flags)
    with pytest.raises(NotImplementedError, match=r"supervised.*load_facebook_vectors"):
        load_facebook_model(path)
    wv = load_facebook_vectors(path)
    assert len(wv) == len(KNOWN) + 1
    assert_answers_as_facebook(wv, path, WORDS if "minn" in flags else KNOWN)


def test_labels_in_plain_text_are_left_out(tmp_path):
    path = trained_by_facebook(tmp_path, more=b"__label__x walking\n")
    assert_answers_as_facebook(load_facebook_model(path).wv, path)


@pytest.mark.parametrize("cutoff", [0, 280])
def test_a_quantised_file_is_named(tmp_path, cutoff):
    trained_by_facebook(tmp_path, "supervised", "-minn 2 -maxn 4")
    facebook("quantize", "-input", tmp_path / "text", "-output", tmp_path / "fb", "-cutoff", cutoff)
    with pytest.raises(NotImplementedError, match="quantised"):
        load_facebook_vectors(tmp_path / "fb.ftz")


def test_the_format_without_a_signature(model):
    data = exported(model)
    outputs = len(data) - model.syn1neg.nbytes - 17
    inputs = outputs - 4 * 6 * (len(KNOWN) + 300) - 17
    old = data[8:84] + data[92:inputs] + data[inputs + 1 : outputs] + data[outputs + 1 :]
    assert exported(load_facebook_model(io.BytesIO(old))) == data


@pytest.mark.parametrize("ending, packer", [(".gz", gzip), (".bz2", bz2)])
def test_compressed_files(model, tmp_path, ending, packer):
    save_facebook_model(model, path := tmp_path / f"model.bin{ending}")
    assert packer.decompress(path.read_bytes()) == exported(model)
    assert np.array_equal(load_facebook_vectors(path)[WORDS[-6:]], model.wv[WORDS[-6:]])
    with pytest.raises(OSError, match="uncompressed"):
        load_facebook_vectors(path, mmap="r")
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(OSError, match="cut short"):
        load_facebook_vectors(path)


@pytest.mark.parametrize("load", LOADERS)
def test_a_file_cut_anywhere_is_refused(model, tmp_path, load):
    data = exported(model)
    for size in [*range(300), *range(300, len(data), 97), len(data) - 1]:
        path = tmp_path / f"{size}.bin"
        path.write_bytes(data[:size])
        for source, mmap in ((path, None), (path, "r"), (io.BytesIO(data[:size]), None)):
            with pytest.raises(ValueError, match="cut short"):
                load(source, mmap=mmap)


def test_damage_is_refused_or_harmless(model):
    data, refused = exported(model), 0
    for at in range(300):
        for byte in (b"\x7f", b"\xff"):
            try:
                loaded = load_facebook_model(io.BytesIO(data[:at] + byte + data[at + 1 :]))
            except (ValueError, MemoryError) as error:
                refused += 1
                assert "cannot load" in str(error) or "would take" in str(error)
            else:
                assert loaded.wv.vectors.shape == (len(KNOWN), 6)
    assert refused > 100


def huge_file(path, words, bucket, size):
    """Write a model whose rows are all zeros, as a file with holes."""
    with open(path, "wb") as file:
        file.write(
            struct.pack("<14id", 793712314, 12, size, 5, 5, 5, 5, 1, 2, 2, bucket, 3, 6, 9, 0)
        )
        file.write(struct.pack("<iiiqq", words, words, 0, words, -1))
        file.write(b"".join(b"w%d\0" % word + struct.pack("<qb", 1, 0) for word in range(words)))
        for rows in (words + bucket, words):
            file.write(struct.pack("<?qq", False, rows, size))
            file.seek(4 * rows * size, 1)
        file.truncate()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a cap on memory")
def test_a_file_of_gigabytes_is_mapped_or_refused_under_a_cap(tmp_path):
    huge_file(tmp_path / "huge.bin", 20_000, 2_000_000, 300)
    program = """if True:
        import pytest, resource, sys
        from w2v.models.fasttext import load_facebook_model
        used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + 200 * 2**20,) * 2)
        wv = load_facebook_model(sys.argv[1], mmap="r").wv
        assert wv.n_similarity(["w7", "unseen"], ["w8"]) == 0 and "vectors" not in vars(wv)
        assert len(wv.pruned(9).most_similar("unseen")) == 9 and "vectors" not in vars(wv)
        with pytest.raises(MemoryError, match="2.4 GB.*mmap='r'"):
            load_facebook_model(sys.argv[1])
    """
    subprocess.run([sys.executable, "-c", program, tmp_path / "huge.bin"], check=True)


def test_endless_streams_are_refused_early(model):
    start = exported(model)[:64] + struct.pack("<iiiqq", 10**6, 10**6, 0, 1, -1)
    for filler in (b"\0", b"x"):
        with pytest.raises(ValueError, match="damaged"):
            load_facebook_vectors(stream := io.BytesIO(start + filler * 10**7))
        assert stream.tell() < 3e6


def test_other_formats_are_named(model):
    model.wv.save_word2vec_format(text := io.BytesIO())
    for data, name in [
        (text.getvalue(), "load_word2vec_format"),
        (to_bytes(model), "FastText.load"),
    ]:
        with pytest.raises(ValueError, match=name):
            load_facebook_model(io.BytesIO(data))
    for load in (FastText.load, partial(KeyedVectors.load_word2vec_format, binary=True)):
        with pytest.raises(ValueError, match="load_facebook_"):
            load(io.BytesIO(exported(model)))


def test_what_cannot_be_written_is_refused(tmp_path):
    for model, error in [
        (Word2Vec(TEXTS), "not Word2Vec"),
        (FastText(), "build_vocab"),
        (FastText(TEXTS, null_word=1, **SMALL), "NUL"),
    ]:
        with pytest.raises((TypeError, ValueError), match=error):
            save_facebook_model(model, tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())


# gensim


@pytest.fixture(scope="module")
def gensim():
    return pytest.importorskip("gensim")


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize("settings", [{"bucket": 9000}, {"hs": 1}, {"max_n": 0}], ids=str)
def test_gensims_files_open_and_go_back(gensim, tmp_path, settings, mmap):
    theirs = gensim.models.FastText([[*text, "</s>"] for text in TEXTS], **SMALL | settings)
    words = WORDS if theirs.wv.bucket else KNOWN
    theirs.save(str(tmp_path / "model"), sep_limit=100)
    theirs.wv.save(str(tmp_path / "wv"))
    model = FastText.load(tmp_path / "model", mmap=mmap)
    for wv in (model.wv, KeyedVectors.load(tmp_path / "wv"), from_bytes(to_bytes(theirs)).wv):
        assert wv[words] == pytest.approx(theirs.wv[words], abs=1e-6)
    assert len(to_bytes(model)) < 50_000  # without the buckets that gensim left untrained
    model.train(TEXTS, total_examples=300, epochs=1)
    model.to_gensim().save(str(tmp_path / "back"))
    back = gensim.models.FastText.load(str(tmp_path / "back"))
    assert back.wv[words] == pytest.approx(model.wv[words], abs=1e-6)
    back.train(TEXTS, total_examples=300, epochs=1)
    assert (back.wv["river"] != model.wv["river"]).any()


def test_facebooks_vectors_stay_the_same_in_gensim(gensim, tmp_path):
    wv = load_facebook_vectors(trained_by_facebook(tmp_path, more=b"caf\xe9\n"))
    theirs = wv.to_gensim()
    theirs.adjust_vectors()
    assert theirs.vectors == pytest.approx(wv.vectors, abs=1e-6)


def test_gensim_3(gensim):
    folder = Path(gensim.__file__).parent / "test" / "test_data"
    path = str(folder / "compatible-hash-true.model")
    ours, theirs = FastText.load(path), gensim.models.FastText.load(path)
    known = theirs.wv.index_to_key
    assert ours.wv.vectors == pytest.approx(theirs.wv[known], abs=1e-6)
    ours.train([known], total_examples=1, epochs=1)
    with pytest.raises(ValueError, match=r"gensim 3\.6 and earlier"):
        KeyedVectors.load(folder / "ft_kv_3.6.0.model.gz")


def test_a_model_of_floret_is_named(model):
    data = exported(model)
    with pytest.raises(ValueError, match=r"floret.*\.vec"):
        load_facebook_model(io.BytesIO(data[:52] + struct.pack("<ii", 2, 2) + data[52:]))
