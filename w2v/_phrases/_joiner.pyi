from collections.abc import Collection, Iterable, Mapping

from w2v._phrases.scoring import ScoreCandidate

class PairFilter:
    def __init__(
        self,
        table: Mapping[str, float],
        delimiter: str,
        floor: float,
        ratio: float = 0,
        discount: float = 0,
        power: float = 1,
    ) -> None: ...

def join(
    sentence: Iterable[str],
    connector_words: Collection[str],
    score_candidate: ScoreCandidate,
    pair_filter: PairFilter | None,
    scores: list[float | None] | None = None,
) -> list[str]: ...
def keys_from(table: Mapping[str, float], floor: float) -> list[str]: ...
