from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

class Sieve:
    def __init__(self, pairs: list[tuple[str, str]]) -> None: ...

def join(
    sentence: Iterable[str],
    connector_words: Collection[str],
    score_candidate: Callable[[str, str, list[str]], Any],
    sieve: Sieve | None,
    scores: list[float | None] | None = None,
) -> list[str]: ...
def keys_from(table: Mapping[str, float], floor: float) -> list[str]: ...
