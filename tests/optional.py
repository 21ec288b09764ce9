"""Libraries that the tests compare with or feed from, and that some platforms lack."""

import pytest


class Optional:
    """A module that is imported on first use, and skips the running test if it is missing."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith("_"):  # pytest probes a module's globals while it collects.
            raise AttributeError(attribute)
        return getattr(pytest.importorskip(self._name), attribute)
