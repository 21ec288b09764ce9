"""Test an installed w2v briefly: python .ci/smoke.py. It needs pytest and hypothesis."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import w2v

CHECKOUT = Path(__file__).resolve().parents[1]
# Between them, these call every extension module.
TESTS = [
    "test_examples.py",
    "corpus/test_same_model.py",
    "corpus/test_sources.py",
    "corpus/test_tokeniser.py",
    "formats/test_version1.py",
    "training/test_kernels.py",
]


def main() -> None:
    """Run the `w2v` program and the tests, where nothing can be imported from the checkout."""
    package = Path(w2v.__file__).resolve().parent
    if package == CHECKOUT / "w2v":
        sys.exit("This would test the checkout. Install w2v without -e, and unset PYTHONPATH.")
    if not (package / "py.typed").exists():
        sys.exit("py.typed was not installed.")
    program = Path(sysconfig.get_path("scripts"), "w2v")
    with tempfile.TemporaryDirectory() as folder:
        for command in [
            [program, "info"],
            [program, "phrases", CHECKOUT / "examples/sample.txt", "-q", "-o", "phrased.txt.zst"],
            [program, "train", "phrased.txt.zst", "-q", "-o", "vectors.txt"],
            [program, "similar", "vectors.txt", "cat", "-n", "1"],
            [sys.executable, "-m", "pytest", "-q", *(CHECKOUT / "tests" / name for name in TESTS)],
        ]:
            subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()
