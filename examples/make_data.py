"""Write sample.txt: sentences from a small grammar, in which words of a kind keep like company.

python examples/make_sample.py > examples/sample.txt
"""

import random
import re
from collections.abc import Iterator

KINDS = {
    "animal": "cat dog horse sheep goat rabbit fox mouse",
    "fruit": "apple pear plum cherry peach grape lemon melon",
    "city": "paris rome london berlin madrid vienna oslo lisbon",
    "instrument": "piano violin flute guitar drum harp cello trumpet",
    "colour": "red green blue yellow white black brown grey",
    "day": "monday tuesday wednesday thursday friday saturday sunday",
    "person": "king queen farmer doctor teacher sailor baker painter",
    "vehicle": "train bus car boat tram ferry",
}
SENTENCES = {
    "animal": [
        "a hungry {animal} chased the {animal}",
        "the furry {animal} sleeps in barns",
        "we fed our {animal} some hay",
        "that wild {animal} has a {colour} tail",
    ],
    "fruit": [
        "she ate a ripe {fruit} for lunch",
        "sweet {fruit} jam tastes like {fruit}",
        "peel and slice one juicy {fruit}",
        "a {person} picked every ripe {fruit}",
    ],
    "city": [
        "tourists fly from {city} to {city}",
        "the crowded streets of {city} are old",
        "our {vehicle} left {city} station",
        "they visited {city} on {day}",
    ],
    "instrument": [
        "he plays {instrument} in an orchestra",
        "a duet for {instrument} and {instrument}",
        "tune your {instrument} before concerts",
        "the {person} plays loud {instrument} music",
    ],
    "colour": ["paint walls bright {colour} or pale {colour}", "she wore dark {colour} silk"],
    "day": ["shops close next {day} morning", "it rained last {day} until {day} night"],
    "person": ["the wise {person} thanked a kind {person}", "my friend married a young {person}"],
    "vehicle": ["passengers board the fast {vehicle}", "buy {vehicle} tickets and ride home"],
}


def sentences(count: int, topic: str | None = None, seed: int = 0) -> Iterator[list[str]]:
    """Yield the tokens of `count` sentences about one kind of word, or about all kinds."""
    rng = random.Random(seed)

    def pick(choices: list[str]) -> str:
        # Of the generator's methods, only random() is the same in every release of Python.
        return choices[int(rng.random() * len(choices))]

    for _ in range(count):
        pattern = pick(SENTENCES[topic or pick(list(SENTENCES))])
        yield re.sub(r"{(\w+)}", lambda slot: pick(KINDS[slot[1]].split()), pattern).split()


if __name__ == "__main__":
    for sentence in sentences(5500):
        print(*sentence)
