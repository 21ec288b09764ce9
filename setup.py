"""Build the Cython extensions. Everything else is declared in pyproject.toml."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("w2v/_kernels")
# No -march flag: each kernel names its own instruction set and is chosen at run time.
FLAGS = ["/O2"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=fast"]
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}


def extension(source: Path) -> Extension:
    """Describe the extension module of one .pyx file."""
    name = ".".join(source.with_suffix("").parts)
    kernels = sorted(KERNELS.glob("*.[ch]")) if name == "w2v._inner" else []
    return Extension(
        name,
        [source.as_posix(), *(path.as_posix() for path in kernels if path.suffix == ".c")],
        depends=[path.as_posix() for path in kernels],
        include_dirs=[KERNELS.as_posix()],
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("w2v").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives=DIRECTIVES,
    )
)
