import pytest

from w2v._system.checks import needs_extra


def test_a_library_that_is_installed_but_broken_gives_its_reason():
    reason = "pyarrow requires NumPy 2.0 or newer"
    with pytest.raises(ImportError, match=reason), needs_extra("tables", "A table"):
        raise ImportError(reason)
