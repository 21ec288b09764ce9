"""Count the words and pairs of a corpus, forgetting the rarest when there are too many."""

import logging
from collections.abc import Collection, Iterable

from w2v._phrases._counter import PairCounter
from w2v._phrases.sentences import check_sentence
from w2v._vocab._encoder import check_characters

logger = logging.getLogger("w2v.models.phrases")


def count(
    sentences: Iterable[Iterable[str]],
    delimiter: str,
    connector_words: Collection[str],
    max_size: int,
    progress_per: int,
) -> tuple[dict[str, int], int, int]:
    """Return the counts, the number of words read, and the next `floor` for `prune`."""
    counts: dict[str, int] = {}
    counter = PairCounter(delimiter, connector_words)
    words, floor, room, warned = 0, 1, max_size, False
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str):
            check_characters(sentence, f"Sentence {number - 1}", warned)
            warned = True
        try:
            words += counter.add(sentence)
        except TypeError:
            check_sentence(sentence, f"sentence {number - 1} (counting from 0)")
            raise
        if len(counter) > room:
            counter.move_to(counts)
            floor = prune(counts, max_size, floor)
            room = max_size - len(counts)
        if number % progress_per == 0:
            logger.info("counted phrases in %d sentences, %d words", number, words)
    counter.move_to(counts)
    logger.info("found %d distinct words and pairs in %d words", len(counts), words)
    return counts, words, floor


def prune(counts: dict[str, int], max_size: int, floor: int) -> int:
    """If there are too many counts, forget those under `floor`. Return the next floor."""
    if len(counts) <= max_size:
        return floor
    rare = [key for key, count in counts.items() if count < floor]
    for key in rare:
        del counts[key]
    logger.info("too many words and pairs: forgot %d counted under %d", len(rare), floor)
    return floor + 1
