import os
import sys
from pathlib import Path

import pytest

MISTAKES = {
    "trian corpus.txt": "no command 'trian'",
    "train": "CORPUS",
    "train corpus.txt": "-o model.w2v",
    "train corpus.txt m.w2v": "-o model.w2v",
    "train corpus.txt -o m.w2v --dim 5": "unrecognized arguments: --dim",
    "train missing.txt -o m.w2v": "missing.txt: ",
    "train corpus.txt -o m.w2v --epoch 3": "unrecognized arguments: --epoch",
    "train corpus.txt -o m.w2v --window x": "--window",
    "train corpus.txt -o m.w2v --vector-size 0": "--vector-size must",
    "train corpus.txt -o m.w2v --workers 0": "--workers must",
    "train corpus.txt -o m.w2v --negative 0": "Set --hs",
    "train corpus.txt -o m.w2v -q --min-count 9999": "lower --min-count",
    "train corpus.txt -o m.w2v -q --alpha 1000 --sample 0": "alpha",
    "train corpus.txt -o m.w2v --encoding klingon": "klingon. Give --encoding and --errors",
    "phrases corpus.txt --errors skip": "unknown error handler name 'skip'",
    "-train corpus.txt -output m --order time": "need --by",
    "train corpus.txt -o m.w2v --memory-budget lots": "500M",
    "train corpus.txt -o m.w2v --resume": "--resume needs a file. Name it as --checkpoint",
    "train corpus.txt -o m.w2v --patience 0": "--patience must",
    "train corpus.txt -o m.w2v --delimiter , --lower": "items stay as written",
    "train - -o m.w2v --files": "on disk",
    "tune corpus.txt -o m.w2v --seconds 600": "--validation FILE",
    "train corpus.txt -o m.w2v --sg --doc2vec": "--dbow",
    "train corpus.txt -o m.xlsx": "--format",
    "train corpus.txt -o - --json": "standard output",
    "train corpus.txt -o nowhere/m.w2v": "nowhere",
    "train corpus.txt -o ./corpus.txt": "also an input",
    "train . -o corpus.txt": "also an input",
    "train corpus.txt -o m.w2v --save-vocab corpus.txt": "also an input",
    "train corpus.txt -o m.w2v --checkpoint m.w2v": "two outputs",
    "train corpus.txt -o m.w2v --checkpoint words.w2v": "--resume",
    "train latin.txt -o m.w2v": "--encoding",
    "train corpus.txt -o m.w2v -size 5": "two dashes",
    "-train corpus.txt -output m -sise 5": "-sise",
    "-train corpus.txt -output m -cbow": "needs a value",
    "-train corpus.txt -output m -read-vocab corpus.txt": "line 1",
    "similar words.w2v Paris": "'Paris' is not among the model's 12 keys",
    "similar words.w2v 3": "not among",
    "similar words.w2v cat --vectors documents": "Doc2Vec",
    "evaluate docs.w2v corpus.txt": "--dbow-words",
    "similar corpus.txt cat": "w2v train",
    "similar cut.w2v cat": "cut",
    "similar words.w2v cat -n 0": "above 0",
    "analogy words.w2v cat dog": "`w2v analogy MODEL A B C`",
    "similar cat": "w2v: cat: " + ("" if sys.platform == "win32" else "No such file"),
    "evaluate words.w2v corpus.txt": "corpus.txt",
    "infer words.w2v corpus.txt": "--doc2vec",
    "infer docs.w2v corpus.txt -o corpus.txt": "also an input",
    "phrases corpus.txt -o corpus.txt": "also an input",
    "phrases corpus.txt --model words.w2v": "not phrases",
    "convert words.w2v": "name one file",
    "convert words.w2v a.bin --format fasttext": "w2v: fastText's format holds a FastText model",
    "convert words.w2v words.w2v": "also an input",
    "plot words.w2v -o loss.txt": ".png",
    "run missing.py": "missing.py",
}


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.name != ".stdin"}


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_gets_one_line_and_changes_no_file(cli, command):
    Path("latin.txt").write_bytes("un café noir\n".encode("latin-1"))
    Path("cut.w2v").write_bytes(Path("words.w2v").read_bytes()[:-100])
    before = contents()
    outcome = cli(command, ok=False)
    (line,) = outcome.err.splitlines()
    assert line.startswith("w2v: ")
    assert MISTAKES[command] in line
    assert "unexpected" not in line
    assert (outcome.out, contents()) == ("", before)


def test_an_input_is_known_under_another_name(cli):
    os.link("corpus.txt", "alias.txt")
    assert "also an input" in cli("train corpus.txt -o alias.txt", ok=False).err


def test_a_file_named_like_a_setting_keeps_its_name_in_messages(cli):
    Path("min_count.txt").write_bytes(b"caf\xe9 noir\n")
    assert "min_count.txt" in cli("train min_count.txt -o m.w2v -q", ok=False).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "command"),
    [("mpi4py", "train corpus.txt -o m.w2v --mpi"), ("adjustText", "plot words.w2v -o a.png")],
)
def test_a_missing_extra_says_what_to_install(spawn, module, command):
    code = f"import sys; sys.modules[{module!r}] = None; from w2v._cli.main import main; main()"
    (line,) = spawn("-c", code, *command.split()).communicate()[1].splitlines()
    assert line.startswith("w2v: ") and "pip install 'w2v[" in line


def test_the_untrained_words_of_dbow_are_no_answer(cli):
    for line in "similar docs.w2v cat", "convert docs.w2v a.tsv", "convert docs.w2v a.kv":
        assert "--dbow-words" in cli(line, "--vectors=words", ok=False).err


def test_a_table_in_a_folder_or_a_pipe_is_not_text(cli, tmp_path):
    table = b"id,text\n" + b"".join(b"%d,cat dog horse\n" % number for number in range(50))
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/part-0").write_bytes(table)
    for line in "train folder -o a.w2v", "train - -o a.w2v", "infer docs.w2v -":
        error = cli(line, stdin=table, ok=False).err
        assert "'id', 'text'" in error and "--column" in error
