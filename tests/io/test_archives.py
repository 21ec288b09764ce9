"""A zip or tar archive stands for the one file in it, wherever a file is read."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest

from w2v import KeyedVectors, Word2Vec
from w2v._cli.main import main
from w2v._io.opening import open_binary
from w2v.models.word2vec import LineSentence

TEXT = b"the cat sat\nthe dog ran\n"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            item = tarfile.TarInfo(name)
            item.size, item.type = len(data), tarfile.DIRTYPE if name[-1] == "/" else item.type
            archive.addfile(item, io.BytesIO(data))
    return buffer.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: gzip.compress(tarred(files)),
    "gz.zip": lambda files: zipped({name: gzip.compress(data) for name, data in files.items()}),
}


@pytest.fixture(params=PACKERS)
def pack(request, tmp_path):
    def pack(files):
        path = tmp_path / f"download.{request.param}"
        path.write_bytes(PACKERS[request.param](files))
        return str(path)

    return pack


def test_a_corpus_beside_what_a_mac_adds(pack):
    path = pack({"./data/": b"", "./data/a.txt": TEXT, "__MACOSX/._a.txt": b"\0", ".DS_Store": b""})
    assert Word2Vec(corpus_file=path, min_count=1, sample=0).corpus_total_words == 6
    with open(path, "rb") as file:
        assert list(LineSentence(file)) == [["the", "cat", "sat"], ["the", "dog", "ran"]]


@pytest.mark.parametrize("form", ["model", "text", "binary"])
def test_models_and_vectors_in_python_and_the_command(pack, tmp_path, capsys, form):
    vectors, plain = KeyedVectors(3), tmp_path / "plain"
    vectors.add_vectors(["cat", "dog"], np.array([[1, 2, 3], [1, 2, 4]], np.float32))
    if form == "model":
        vectors.save(plain)
        loaded = KeyedVectors.load(path := pack({"file": plain.read_bytes()}))
    else:
        vectors.save_word2vec_format(plain, binary=form == "binary")
        path = pack({"file": plain.read_bytes()})
        loaded = KeyedVectors.load_word2vec_format(path, binary=form == "binary")
    assert np.array_equal(loaded.vectors, vectors.vectors)
    assert main(["similar", path, "cat"]) == 0
    assert "dog" in capsys.readouterr().out


@pytest.mark.parametrize("load", [Word2Vec.load, KeyedVectors.load_word2vec_format])
def test_several_files_or_none_are_named_as_an_archive(pack, load):
    with pytest.raises(ValueError, match=r"download.* archive of 2 files \('README', 'b'\)"):
        load(pack({"README": TEXT, "b": TEXT}))
    with pytest.raises(ValueError, match="archive that holds no file"):
        load(pack({"folder/": b""}))


@pytest.mark.parametrize(("packer", "sizes"), [(zipped, range(4, 200)), (tarred, range(265, 2560))])
def test_a_cut_archive_is_never_taken_for_its_first_file(packer, sizes):
    data = packer({"a": TEXT, "b": TEXT})
    for size in sizes[::7]:
        with pytest.raises(OSError, match="cut short"), open_binary(io.BytesIO(data[:size])):
            pass


def test_a_damaged_or_locked_zip_says_so():
    data = bytearray(zipped({"a": TEXT}))
    data[35] ^= 1
    with pytest.raises(OSError, match="damaged"):
        list(LineSentence(io.BytesIO(data)))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(ValueError, match="password"):
        list(LineSentence(io.BytesIO(data)))
