"""patch_gensim() changes its process, so each test runs in a new one."""

import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

pytestmark = pytest.mark.slow
needs_gensim = pytest.mark.skipif(find_spec("gensim") is None, reason="needs gensim")
HIDE_GENSIM = "import sys; sys.modules['gensim'] = None\n"
EVERY_IMPORT_REACHES_W2V = """
    import importlib.metadata, gensim, gensim.models.doc2vec
    from gensim.models import KeyedVectors, Phrases, Word2Vec, word2vec
    from gensim.models.callbacks import CallbackAny2Vec
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    from gensim.models.fasttext import FastText, load_facebook_model
    from gensim.models.keyedvectors import FastTextKeyedVectors, Word2VecKeyedVectors
    from gensim.models.phrases import Phraser
    from gensim.models.word2vec import LineSentence
    from gensim.parsing.preprocessing import strip_tags
    from gensim.utils import simple_preprocess

    assert Word2Vec is word2vec.Word2Vec is gensim.models.Word2Vec is w2v.Word2Vec
    assert Doc2Vec is gensim.models.doc2vec.Doc2Vec is w2v.Doc2Vec
    assert KeyedVectors is Word2VecKeyedVectors is w2v.KeyedVectors
    assert FastText is gensim.models.FastText is w2v.FastText
    assert FastTextKeyedVectors is w2v.models.fasttext.FastTextKeyedVectors
    assert load_facebook_model is w2v.models.fasttext.load_facebook_model
    assert all(c.__module__.startswith("w2v.") for c in (Phrases, Phraser, LineSentence))
    assert gensim.__version__ == importlib.metadata.version("gensim") >= "4.4"
    assert gensim.models.FAST_VERSION >= 0 and w2v.Word2Vec.__module__ == "w2v.models.word2vec"
"""


def run(*parts, arguments=()):
    command = [sys.executable, "-c", "\n".join(map(dedent, parts)), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_nothing_is_patched_unless_asked():
    run("""
        import sys
        finders = list(sys.meta_path)
        from w2v import Doc2Vec, patch_gensim
        assert "gensim" not in sys.modules and sys.meta_path == finders
    """)


@needs_gensim
def test_with_gensim_the_rest_of_it_keeps_working(tmp_path):
    from gensim.models import FastText

    FastText([["a", "b"]] * 5, bucket=50).wv.save(str(tmp_path / "model"), sep_limit=9)
    done = run(
        "import sys, w2v; w2v.patch_gensim(); w2v.patch_gensim()",
        EVERY_IMPORT_REACHES_W2V,
        """
        from gensim.corpora import Dictionary
        from gensim.models import LdaModel
        from gensim.models.poincare import PoincareKeyedVectors

        texts = [["human", "computer", "interface"], ["graph", "trees", "computer"]] * 5
        fast = FastTextKeyedVectors.load(sys.argv[1])
        fast.save(sys.argv[1])
        assert len(KeyedVectors.load(sys.argv[1]).most_similar("computers")) == 2
        words = Dictionary(texts)
        LdaModel([words.doc2bow(text) for text in texts], 2, words).save(sys.argv[1])
        assert LdaModel.load(sys.argv[1]).get_topics().shape == (2, 5)
        assert not issubclass(PoincareKeyedVectors, w2v.KeyedVectors)

        theirs = FastText(texts, min_count=1, bucket=50).to_gensim()
        theirs.train(texts, total_examples=len(texts), epochs=1)
        assert not isinstance(theirs, Word2Vec) and not isinstance(theirs.wv, KeyedVectors)
        """,
        arguments=[tmp_path / "model"],
    )
    assert "patch_gensim" not in done.stderr


@needs_gensim
def test_patching_too_late_is_pointed_out():
    done = run("from gensim.models import Word2Vec; import w2v; w2v.patch_gensim()")
    assert "__main__ imported gensim's classes before patch_gensim()" in done.stderr


def test_without_gensim_w2v_stands_in():
    run(
        HIDE_GENSIM + "import w2v; w2v.patch_gensim(); w2v.patch_gensim()",
        EVERY_IMPORT_REACHES_W2V,
        """
        import importlib.util, multiprocessing, pytest

        assert importlib.util.find_spec("gensim")
        assert simple_preprocess is w2v.utils.simple_preprocess
        from gensim.parsing.porter import PorterStemmer
        assert PorterStemmer is w2v.parsing.porter.PorterStemmer
        assert "w2v" in importlib.metadata.metadata("gensim")["Summary"]
        for statement in ("from gensim.models import LdaModel", "import gensim.corpora"):
            with pytest.raises(ImportError, match="standing in.*pip install gensim"):
                exec(statement)
        with pytest.raises(ImportError, match="needs gensim"):
            KeyedVectors(1).to_gensim()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(eval, ["__import__('gensim').models.Word2Vec"]) is Word2Vec
        """,
    )


def test_a_gensim_that_does_not_import_is_stood_in_for(tmp_path):
    (tmp_path / "gensim.py").write_text("raise ValueError('numpy.dtype size changed')")
    done = run(
        "import sys, w2v; sys.path.insert(0, sys.argv[1]); w2v.patch_gensim()",
        EVERY_IMPORT_REACHES_W2V,
        arguments=[tmp_path],
    )
    assert "gensim does not import (numpy.dtype size changed)" in done.stderr


def test_a_script_runs_as_python_would_run_it(tmp_path):
    (tmp_path / "neighbour.py").write_text("from gensim.models import Word2Vec")
    (tmp_path / "script.py").write_text(
        "import sys, neighbour; print(__name__, sys.argv[1:], neighbour.Word2Vec.__module__)"
    )
    done = run(
        HIDE_GENSIM + "from w2v._patch import run_script; run_script(sys.argv[1], ['-x'])",
        arguments=[tmp_path / "script.py"],
    )
    assert done.stdout == "__main__ ['-x'] w2v.models.word2vec\n"


@needs_gensim
def test_gensims_indexes_open_with_the_vectors_inside_them(tmp_path):
    script = """
        from gensim.models import Word2Vec
        from gensim.similarities import WmdSimilarity

        texts = [["a", "b", "c"], ["c", "d"]]
        if "w2v" not in sys.modules:
            index = WmdSimilarity(texts, Word2Vec(texts, min_count=1).wv)
            for path, limit in zip(sys.argv[1:], [10**6, 1, 1]):
                index.save(path, sep_limit=limit)
        print([WmdSimilarity.load(path)[["a"]].round(4).tolist() for path in sys.argv[1:]])
    """
    paths = [tmp_path / name for name in ("whole", "parts", "parts.gz")]
    expected = run("import sys", script, arguments=paths).stdout
    assert run("import sys, w2v; w2v.patch_gensim()", script, arguments=paths).stdout == expected


@needs_gensim
def test_compress_fasttext_prunes_saves_and_loads(tmp_path):
    run(
        """
        import sys, numpy as np, w2v
        w2v.patch_gensim()
        import compress_fasttext as compress

        texts = np.random.default_rng(0).choice([f"word{n}" for n in range(50)], (99, 9)).tolist()
        wv = w2v.FastText(texts, vector_size=8, bucket=500, sample=0).wv
        words = [wv.index_to_key[0], "unseen"]
        for small, exact in [
            (compress.prune_ft(wv, 10, 250), words[:1]),
            (compress.prune_ft_freq(wv, 10, 500, pq=False), words[:1]),
            (compress.svd_ft(wv, 8), words),
        ]:
            small.save(sys.argv[1])
            loaded = type(small).load(sys.argv[1])
            assert type(loaded) is type(small) and np.array_equal(loaded[words], small[words])
            assert np.allclose(loaded[exact], wv[exact], atol=0.01) and loaded["word49x"].any()
            assert len(loaded.most_similar("word7", topn=5)) == 5
        """,
        arguments=[tmp_path / "small"],
    )
