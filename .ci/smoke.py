"""Test an installed w2v briefly: python .ci/smoke.py. It needs only pytest and hypothesis."""

import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import import_module
from pathlib import Path

import w2v

CHECKOUT = Path(__file__).resolve().parents[1]
# These test what depends most on the compiler and the platform, and need no optional library.
TESTS = ["test_kernels.py", "test_same_model.py", "test_tokeniser.py", "test_version1.py"]


def import_extensions() -> None:
    """Check that every extension was built, and that none of them turns the GIL on."""
    for source in (CHECKOUT / "w2v").rglob("*.pyx"):
        import_module(".".join(source.relative_to(CHECKOUT).with_suffix("").parts))
    for name in w2v.__all__:
        getattr(w2v, name)
    if sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled():
        sys.exit("Importing w2v turned the GIL on.")


def run_program(folder: Path) -> None:
    """Train with the `w2v` program on sentences of two topics, and check that it learns them."""
    topics = [[f"{stem}{letter}" for letter in "abcdefghij"] for stem in ("cat", "car")]
    generator = random.Random(1)
    lines = [" ".join(generator.choices(generator.choice(topics), k=10)) for _ in range(5000)]
    (folder / "corpus.txt").write_text("\n".join(lines), encoding="utf-8")
    program = Path(sysconfig.get_path("scripts"), "w2v")
    for command in [
        "info",
        "phrases corpus.txt -q -o phrased.txt.zst",
        "train phrased.txt.zst -q -o vectors.txt",
    ]:
        subprocess.run([program, *command.split()], cwd=folder, check=True)
    neighbours = w2v.load(folder / "vectors.txt").most_similar("cata", topn=5)
    if not all(word.startswith("cat") for word, _ in neighbours):
        sys.exit(f"The neighbours of 'cata' are not all from its topic: {neighbours}")


def run_tests(folder: Path) -> None:
    """Run a copy of the tests, since pytest would import the w2v that lies beside them."""
    shutil.copytree(CHECKOUT / "tests", folder / "tests")
    shutil.copy(CHECKOUT / "pyproject.toml", folder)
    paths = []
    for name in TESTS:
        paths += list(folder.rglob(name)) or sys.exit(f"There is no {name} under tests/.")
    subprocess.run([sys.executable, "-m", "pytest", "-q", *paths], cwd=folder, check=True)


def main() -> None:
    """Check the installed files, the program and the library."""
    package = Path(w2v.__file__).resolve().parent
    if package == CHECKOUT / "w2v":
        sys.exit("This would test the checkout. Install w2v without -e, and unset PYTHONPATH.")
    if not (package / "py.typed").exists():
        sys.exit("py.typed was not installed.")
    import_extensions()
    with tempfile.TemporaryDirectory() as folder:
        run_program(Path(folder))
        run_tests(Path(folder))


if __name__ == "__main__":
    main()
