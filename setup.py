"""Build the Cython extensions. Everything else is declared in pyproject.toml.

docs/development.md lists the environment variables that change the build.
"""

import os
import shlex
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("w2v/_kernels")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "freethreading_compatible": True,
}
# No -march flag: each kernel names its own instruction set and is chosen at run time.
FLAGS = ["-O3", "-g0", "-ffp-contract=fast"]
EXTRA_FLAGS = shlex.split(os.environ.get("W2V_CFLAGS", ""))
# Typed memoryviews need the buffer protocol, which joined the stable ABI in 3.11. Free-threaded
# Python cannot load extensions that were built for that ABI.
STABLE_ABI = (
    os.environ.get("W2V_STABLE_ABI") == "1"
    and sys.version_info >= (3, 11)
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
)
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class BuildExtensions(build_ext):
    """Compiles the extensions side by side, with the flags that the compiler understands."""

    def build_extensions(self) -> None:
        """Choose the flags, then build."""
        msvc = self.compiler.compiler_type == "msvc"
        flags = self._set_up_msvc() if msvc else FLAGS
        for module in self.extensions:
            module.extra_compile_args = flags + EXTRA_FLAGS
            module.extra_link_args = [] if msvc else EXTRA_FLAGS
        self.parallel = self.parallel or CORES
        super().build_extensions()

    def _set_up_msvc(self) -> list[str]:
        if not self.compiler.initialized:  # Or the threads would race to do it.
            self.compiler.initialize()
        # MSVC has no vector types, so only clang-cl gets the SIMD kernels. setuptools ignores CC.
        if Path(os.environ.get("CC", "")).stem == "clang-cl":
            self.compiler.cc = os.environ["CC"]
            return ["/clang:-O3", "/clang:-ffp-contract=fast"]
        return ["/O2", "/std:c11"]


def extension(source: Path) -> Extension:
    """Describe the extension module of one .pyx file."""
    name = ".".join(source.with_suffix("").parts)
    kernels = sorted(KERNELS.glob("*.[ch]")) if name == "w2v._inner" else []
    return Extension(
        name,
        [source.as_posix(), *(path.as_posix() for path in kernels if path.suffix == ".c")],
        depends=[path.as_posix() for path in kernels],
        include_dirs=[KERNELS.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("w2v").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives=DIRECTIVES,
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
