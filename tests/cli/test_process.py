"""What only a process of its own can show: imports, BLAS threads, pipes and MPI ranks."""

import json
import pkgutil
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from w2v._cli.classic import translate
from w2v._cli.commands import parse
from w2v._cli.main import main

COMMANDS = "train tune similar analogy recommend evaluate infer phrases convert info plot run"


@pytest.mark.parametrize("command", ["", *COMMANDS.split()])
def test_help_fits_the_screen_and_has_examples_that_parse(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit) as exit:
        main([*command.split(), "--help"])
    assert exit.value.code == 0
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    examples = text.partition("examples:\n")[2].partition("\n\n")[0]
    assert examples
    for example in examples.splitlines():
        words = example.partition("w2v ")[2].partition("(")[0].partition("|")[0].split()
        assert callable(pkgutil.resolve_name(parse(translate(words)).handler))


def test_help_imports_nothing_heavy(spawn):
    out, imports = spawn("-X", "importtime", "-m", "w2v", "train", "--help").communicate()
    assert "--vector-size" in out
    assert "argparse" in imports
    assert not any(name in imports for name in ("numpy", "scipy", "tqdm", "smart_open"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "budget"), [("train corpus.txt -q -o m.w2v", "2"), ("similar words.w2v cat", "1")]
)
def test_blas_has_one_thread_in_training_and_the_budget_in_queries(spawn, command, budget):
    code = (
        "from w2v._cli.main import main; assert main() == 0; import threadpoolctl;"
        "print([pool['num_threads'] for pool in threadpoolctl.threadpool_info()])"
    )
    process = spawn("-c", code, *command.split(), W2V_NUM_THREADS=budget, OPENBLAS_NUM_THREADS="2")
    assert set(json.loads(process.communicate()[0].splitlines()[-1])) <= {1}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe otherwise")
def test_a_closed_pipe_is_not_an_error_to_report(spawn):
    process = spawn("-m", "w2v", "similar", "words.w2v", "cat")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.slow
def test_run_patches_gensim_and_passes_arguments_and_the_exit_code(spawn):
    Path("script.py").write_text(
        "import sys; from gensim.models import Word2Vec\n"
        "print(Word2Vec.__module__, *sys.argv[1:]); sys.exit(3)"
    )
    process = spawn("-m", "w2v", "run", "script.py", "--help", "-size", "5", "--", "x")
    assert process.communicate()[0] == "w2v.models.word2vec --help -size 5 -- x\n"
    assert process.returncode == 3


@pytest.fixture
def two_ranks(spawn):
    if not (find_spec("mpi4py") and shutil.which("mpirun")):
        pytest.skip("needs MPI and mpi4py")
    permissions = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    launcher = ["mpirun", "-n", "2"]
    return lambda line: spawn("-m", "w2v", *line.split(), launcher=launcher, **permissions)


@pytest.mark.slow
def test_only_the_first_rank_reports(two_ranks):
    process = two_ranks("train --mpi corpus.txt -o m.w2v --json")
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["corpus_words"]) == (0, 8000)
    assert err.count("Wrote") == err.count("training: 100%") == 1


@pytest.mark.slow
def test_a_failing_rank_ends_the_job(two_ranks):
    process = two_ranks("train --mpi corpus.txt -o nowhere/m.w2v")
    err = process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert "w2v: nowhere" in err
    assert "Traceback" not in err
