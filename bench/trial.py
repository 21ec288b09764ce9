"""Time one call, in a process of its own.

A trial is a function that returns a dictionary of figures: those of `timed`, and often a score.
"""

import gc
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor


def in_new_process(function, *arguments):
    """Call the function in a fresh interpreter, which shares no threads, caches or imports.

    On Linux a child's peak memory starts from its parent's, so the caller must stay small.
    """
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",)) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(who=resource.RUSAGE_SELF):
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(who).ru_maxrss * unit / 1e6


def timed(function, *arguments, **keywords):
    """Return the call's result, and a dictionary of its seconds and the process's peak memory."""
    gc.collect()  # Otherwise the call would pay for collecting what was prepared for it.
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, {"seconds": time.perf_counter() - start, "peak_mb": peak_megabytes()}
