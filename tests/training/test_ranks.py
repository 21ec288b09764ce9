"""One model from real MPI ranks on this machine. Skipped without an MPI and mpi4py."""

import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from bench import orders
from bench.communities import node_accuracy, planted_walks
from w2v import Doc2Vec, FastText, Node2Vec, Word2Vec, _inner

HAS_MPI = shutil.which("mpiexec") and importlib.util.find_spec("mpi4py")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not HAS_MPI, reason="needs mpiexec and mpi4py")]

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
SMALL = {"corpus_file": "walks.txt", "vector_size": 32, "epochs": 3, "min_count": 1, "workers": 1}
PRELUDE = f"""
import os
from pathlib import Path
from mpi4py import MPI
from w2v import Doc2Vec, FastText, Word2Vec
from w2v.models.callbacks import CallbackAny2Vec
comm = MPI.COMM_WORLD
SMALL = {SMALL} | {{"comm": comm}}
"""
WALKS = planted_walks(600, 10, 10, 30)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    (tmp_path / "walks.txt").write_text("".join(" ".join(walk) + "\n" for walk in WALKS))
    monkeypatch.chdir(tmp_path)


def launch(ranks, *arguments):
    environment = os.environ | OPEN_MPI
    # Sanitizers watch the ranks only: Open MPI's launcher reads freed memory when a rank aborts.
    preload = f"LD_PRELOAD={environment.pop('LD_PRELOAD', '')}"
    command = ["mpiexec", "-n", str(ranks), "env", preload, sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def run(ranks, program):
    done = launch(ranks, "-c", PRELUDE + textwrap.dedent(program))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("ranks", "workers"), [(2, 2), (4, 1)])
def test_every_rank_ends_with_one_model_as_good_as_one_process_makes(ranks, workers):
    run(
        ranks,
        f"""
        for sg in (0, 1):
            model = Word2Vec(**SMALL | {{"workers": {workers}}}, sg=sg, compute_loss=True)
            model.save(f"{{sg}}-{{comm.rank}}.w2v")
        """,
    )
    for sg in (0, 1):
        alone = Word2Vec(**SMALL, sg=sg, compute_loss=True)
        first, *others = (Word2Vec.load(f"{sg}-{rank}.w2v") for rank in range(ranks))
        assert first.wv.index_to_key == alone.wv.index_to_key
        assert (first.corpus_count, first.corpus_total_words) == (6000, 180_000)
        assert first.loss_history == pytest.approx(alone.loss_history, rel=0.1)
        assert node_accuracy(first, 10) > node_accuracy(alone, 10) - 0.03
        for other in others:
            assert np.array_equal(other.wv.vectors, first.wv.vectors)
            assert np.array_equal(other.syn1neg, first.syn1neg)


def test_rank_0_validates_and_every_rank_keeps_the_best_epoch():
    run(
        2,
        """
        seen = []

        def score(model):
            seen.append(model.dv.vectors.tobytes())
            return [1, 3, 2, 9][len(seen) - 1]

        model = Doc2Vec(**SMALL | {"epochs": 4}, validation=score, patience=1)
        assert model.validation_history == [1, 3, 2] and bool(seen) == (comm.rank == 0)
        assert model.dv.vectors.tobytes() == comm.bcast(seen)[1]
        """,
    )


def test_ranks_whose_shares_differ_in_subject_make_as_good_a_model():
    cases = [("chapters", "sg"), ("by_topic", "cbow")]
    run(
        3,
        f"""
        import sys, numpy
        sys.path.append({str(Path(orders.__file__).parents[1])!r})
        from bench import orders

        def from_file(texts, **settings):  # Each rank reads one part of the file.
            with open(f"{{comm.rank}}.txt", "w") as file:
                file.writelines(" ".join(text) + "\\n" for text in texts)
            return Word2Vec(corpus_file=file.name, workers=1, comm=comm, **settings)

        scores = [orders.score(from_file, *case, 6, 1) for case in {cases}]
        numpy.save(f"scores{{comm.rank}}", scores)
        """,
    )
    alone = np.array([orders.score(Word2Vec, *case, 6, 1, workers=1) for case in cases])
    assert (np.load("scores0.npy") > alone - 0.03).all()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_tag_of_several_ranks_is_one_vector_that_checkpoints_do_not_change(workers):
    run(
        2,
        f"""
        from w2v.models.doc2vec import TaggedDocument
        lines = open("walks.txt").readlines()[:100]
        documents = [TaggedDocument(t.split(), [i, f"class{{i % 3}}"]) for i, t in enumerate(lines)]
        settings = SMALL | {{"corpus_file": None, "workers": {workers}, "deterministic": True}}
        plain = Doc2Vec(documents, **settings).dv.vectors.tobytes()
        saved = Doc2Vec(documents, **settings, checkpoint="run", checkpoint_interval=0)
        assert comm.allgather(saved.dv.vectors.tobytes()) == [plain, plain]
        """,
    )


@pytest.mark.skipif(len(_inner.kernel_names()) < 2, reason="needs two kernels")
def test_ranks_on_different_kernels_end_equal_and_can_train_again():
    run(
        2,
        """
        from w2v import _inner
        _inner.use_kernel(_inner.kernel_names()[-comm.rank])
        model = Doc2Vec(**SMALL | {"epochs": 1}, hs=1, sample=0)
        model.train(corpus_file="walks.txt", total_words=180_000, epochs=1, comm=comm)
        for weights in model.wv.vectors, model.dv.vectors, model.syn1, model.syn1neg:
            assert len(set(comm.allgather(weights.tobytes()))) == 1
        """,
    )


def test_a_rank_may_send_more_than_two_gibibytes():
    run(
        2,
        """
        import numpy
        from w2v._system.cluster import Cluster
        counts = Cluster(comm).gather(numpy.zeros(comm.rank * 2**31 + 1, numpy.uint8))
        assert comm.rank or [len(each) for each in counts] == [1, 2**31 + 1]
        """,
    )


@pytest.mark.parametrize(
    ("variables", "refused"),
    [
        ({"SLURM_NTASKS": "8", "SLURM_STEP_NUM_TASKS": "8"}, True),
        ({"SLURM_NTASKS": "8"}, False),  # A batch script runs alone.
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "1"}, False),
    ],
)
def test_tasks_that_are_each_a_world_of_one_are_refused(variables, refused):
    train = ["-m", "w2v", "train", "--mpi", "--size=4", "--epochs=1", "-omodel.w2v", "walks.txt"]
    environment = os.environ | OPEN_MPI | variables
    done = subprocess.run([sys.executable, *train], env=environment, capture_output=True, text=True)
    assert (done.returncode != 0) == refused != os.path.exists("model.w2v"), done.stderr
    assert ("--mpi=pmix" in done.stderr) == refused


def test_ranks_share_their_ngrams_even_without_a_seed():
    run(2, 'FastText(**SMALL, seed=None, compute_loss=True).save(f"{comm.rank}.w2v")')
    first, second = (FastText.load(f"{rank}.w2v") for rank in range(2))
    words = [*first.wv.index_to_key, "12345678"]
    assert np.array_equal(first.wv[words], second.wv[words])
    alone = FastText(**SMALL, compute_loss=True)
    assert first.loss_history == pytest.approx(alone.loss_history, rel=0.1)
    assert node_accuracy(first, 10) > node_accuracy(alone, 10) - 0.03


def test_documents_keep_their_line_numbers():
    run(3, 'Doc2Vec(**SMALL | {"epochs": 13}, dm=0).save(f"{comm.rank}.w2v")')
    model = Doc2Vec.load("0.w2v")
    assert np.array_equal(model.dv.vectors, Doc2Vec.load("2.w2v").dv.vectors)
    lines = np.arange(0, len(WALKS), 20)
    inferred = model.infer_vectors([WALKS[line] for line in lines])
    assert ((inferred @ model.dv.get_normed_vectors().T).argmax(axis=1) == lines).mean() > 0.9


def test_every_token_is_offered_once_even_with_more_ranks_than_lines():
    run(
        3,
        """
        texts = [["a", "b", "c"], ["c", "d"]]
        model = Word2Vec(min_count=1, sample=0, comm=comm)
        model.build_vocab(texts)
        assert model.train(texts, total_examples=2, epochs=2) == (10, 10)
        """,
    )


def test_a_failed_rank_ends_the_job_and_the_checkpoint_resumes():
    program = """
        class Fail(CallbackAny2Vec):
            def on_epoch_begin(self, model):
                if comm.rank == 1 and len(model.loss_history) == {epoch}:
                    raise RuntimeError("the disk caught fire")

        settings = SMALL | {{"compute_loss": True, "callbacks": [Fail()], "resume": True}}
        model = Doc2Vec(**settings, checkpoint="{name}.checkpoint")
        if comm.rank == 0:
            model.save("{name}.w2v")
    """
    failed = launch(2, "-c", PRELUDE + textwrap.dedent(program.format(epoch=2, name="broken")))
    assert failed.returncode != 0
    assert "rank 1 failed: RuntimeError: the disk caught fire" in failed.stderr
    assert len(Doc2Vec.load("broken.checkpoint").loss_history) == 2
    run(2, program.format(epoch=0, name="broken") + program.format(epoch=9, name="whole"))
    resumed, whole = Doc2Vec.load("broken.w2v"), Doc2Vec.load("whole.w2v")
    assert np.array_equal(resumed.wv.vectors, whole.wv.vectors)
    assert np.array_equal(resumed.dv.vectors, whole.dv.vectors)


def test_ranks_that_disagree_are_refused():
    done = launch(2, "-c", PRELUDE + "Word2Vec(**SMALL, window=3 + comm.rank)")
    assert done.returncode != 0
    assert "differs from rank 0 in: window" in done.stderr


def test_the_command_writes_one_model():
    train = ["-m", "w2v", "train", "--mpi", "--size=16", "-o", "model.w2v"]
    done = launch(2, *train, "walks.txt")
    assert done.returncode == 0, done.stderr
    assert Word2Vec.load("model.w2v").corpus_total_words == 180_000
    missing = launch(2, *train, "absent.txt")
    assert missing.returncode != 0
    assert "absent.txt" in missing.stderr and "Traceback" not in missing.stderr


def test_ranks_share_tables_events_and_folders():
    run(
        3,
        """
        import pyarrow as pa, w2v
        table = pa.table({"id": [7, 8, 7, 9] * 99, "text": ["a b", "c", "d e f", "a"] * 99})
        for corpus, tags, tokens in [
            (w2v.TextColumn(table, "text"), range(396), 693),
            (w2v.TextColumn(table[:2], "text", tags="id"), [7, 8], 3),
            (w2v.Events(table, by="id", item="text"), [7, 8, 9], 396),
            (w2v.TaggedFiles("."), ["walks.txt"], 180_000),
        ]:
            model = Doc2Vec(vector_size=4, min_count=1, sample=0, comm=comm)
            model.build_vocab(corpus)
            assert model.dv.index_to_key == list(tags)
            assert model.train(corpus, total_words=tokens, epochs=1) == (tokens, tokens)
            assert len(set(comm.allgather(model.dv.vectors.tobytes()))) == 1
        """,
    )


def test_ranks_share_the_walks_of_a_graph():
    with open("edges.txt", "w") as file:
        file.writelines(f"{walk[0]} {walk[1]}\n" for walk in WALKS)
    run(
        2,
        """
        from w2v import Node2Vec
        model = Node2Vec("edges.txt", vector_size=32, walk_length=30, workers=1, comm=comm)
        model.save(f"{comm.rank}.w2v")
        """,
    )
    first, second = (Node2Vec.load(f"{rank}.w2v") for rank in (0, 1))
    assert np.array_equal(first.wv.vectors, second.wv.vectors)
    assert (first.corpus_count, first.corpus_total_words) == (6000, 180_000)
    alone = Node2Vec("edges.txt", vector_size=32, walk_length=30, workers=1)
    assert node_accuracy(first, 10) > max(node_accuracy(alone, 10) - 0.06, 0.5)
