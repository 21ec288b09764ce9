import pytest

from tests.models.tools import w2v_threads


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    assert not w2v_threads()
