"""Fixtures that tests of several packages share."""

import pytest

from w2v import _inner


@pytest.fixture(params=_inner.kernel_names())
def kernel(request):
    """Run the test once on each instruction set that this machine has."""
    usual = _inner.kernel_name()
    _inner.use_kernel(request.param)
    yield request.param
    _inner.use_kernel(usual)
