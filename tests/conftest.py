"""Fixtures that tests of several packages share."""

import signal

import pytest

from w2v import _inner


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """Handle Ctrl-C even in a shell's background job, which starts with that signal ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=_inner.kernel_names())
def kernel(request):
    """Run the test once on each instruction set that this machine has."""
    usual = _inner.kernel_name()
    _inner.use_kernel(request.param)
    yield request.param
    _inner.use_kernel(usual)
