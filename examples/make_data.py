"""Write the data that the manual and the examples use: python examples/make_data.py

All of it is generated from fixed seeds. Words, recipes, products and pages come in groups of four,
so the right answer to "which three are nearest?" is known.
"""

import random
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

KINDS = {
    "pet": "cat dog rabbit hamster",
    "livestock": "cow sheep goat horse",
    "fruit": "apple pear plum lemon",
    "vegetable": "carrot onion leek cabbage",
    "instrument": "violin cello harp guitar",
    "colour": "red green blue yellow",
    "day": "monday tuesday friday sunday",
    "vehicle": "train bus tram ferry",
    "city": "paris rome london berlin",
    "country": "france italy england germany",
    "language": "french italian english german",
}
# Within a sentence these three agree, as paris, france and french do. That makes analogies work.
NATIONAL = {"city", "country", "language"}
SENTENCES = {
    "pet": [
        "our {pet} sleeps on the sofa",
        "the children stroke their furry {pet}",
        "a vet examined the hungry {pet}",
        "my {pet} plays with a {colour} toy",
    ],
    "livestock": [
        "the farmer feeds his {livestock} hay",
        "a {livestock} grazes behind the barn",
        "a vet examined the hungry {livestock}",
    ],
    "fruit": [
        "she ate a ripe {fruit} for lunch",
        "sweet {fruit} jam tastes good",
        "peel and slice one fresh {fruit}",
    ],
    "vegetable": [
        "boil the {vegetable} in salted water",
        "he cooked {vegetable} soup for dinner",
        "peel and slice one fresh {vegetable}",
    ],
    "instrument": [
        "he plays {instrument} in an orchestra",
        "a duet for {instrument} and {instrument}",
        "tune your {instrument} before concerts",
    ],
    "colour": ["paint walls bright {colour} or pale {colour}", "she wore dark {colour} silk"],
    "day": ["shops close next {day} morning", "it rained last {day} until {day} night"],
    "vehicle": ["passengers board the fast {vehicle}", "buy {vehicle} tickets and ride home"],
    "city": [
        "tourists crowd the streets of {city}",
        "{city} is a city with a mayor",
        "in {city} people speak {language}",
    ],
    "country": [
        "the government of {country} guards its borders",
        "{country} is a nation with a flag",
        "in {country} people speak {language}",
    ],
}

CHINESE_KINDS = {
    "fruit": "苹果 香蕉 葡萄 西瓜",
    "city": "北京 上海 广州 南京",
    "sport": "游泳 跑步 滑雪 爬山",
}
CHINESE = [
    "我每天吃{fruit}。",
    "新鲜的{fruit}很甜。",
    "他明天去{city}出差。",
    "{city}是一座大城市。",
    "周末我们一起{sport}。",
    "经常{sport}对身体好。",
]
JAPANESE_KINDS = {
    "fruit": "りんご バナナ ぶどう みかん",
    "city": "東京 大阪 京都 札幌",
    "sport": "水泳 テニス 野球 サッカー",
}
JAPANESE = [
    "毎朝{fruit}を食べます。",
    "この{fruit}は甘いです。",
    "明日{city}へ出張します。",
    "{city}に住んでいます。",
    "週末は{sport}の練習をします。",
    "{sport}の試合に勝ちました。",
]

# Each course has four main ingredients, and the steps from which its recipes are drawn.
COURSES = {
    "soup": (
        "tomato leek pumpkin mushroom",
        "Simmer the {} in stock.|Ladle the {} broth into bowls.|Purée the {} in the pot."
        "|Thin the broth with more stock.|Garnish the bowls with croutons.",
    ),
    "cake": (
        "lemon chocolate almond ginger",
        "Fold the {} into the batter.|Beat butter, sugar and {}.|Spread {} icing on the sponge."
        "|Bake the batter in a tin.|Whisk the eggs with flour and sugar.",
    ),
    "curry": (
        "chicken lentil lamb prawn",
        "Fry the {} with cumin and turmeric.|Coat the {} in masala.|Spoon the {} over rice."
        "|Grind chilli, cumin and coriander.|Warm the naan and steam the rice.",
    ),
    "salad": (
        "cucumber beetroot avocado fennel",
        "Toss the {} with lettuce.|Drizzle vinaigrette over the {}.|Slice the raw {} thinly."
        "|Shake olive oil with vinegar.|Rinse the lettuce and rocket leaves.",
    ),
    "bread": (
        "rye walnut spelt raisin",
        "Knead the {} into the dough.|Shape the {} loaf.|Mix yeast, water and {}."
        "|Let the dough rise overnight.|Score the crust of the loaf.",
    ),
    "smoothie": (
        "mango banana strawberry peach",
        "Blend the {} with yoghurt.|Pour the {} drink over ice.|Freeze chunks of {}."
        "|Add milk and honey to the blender.|Drink from a glass with a straw.",
    ),
}

AISLES = {
    "camping": "tent stove lantern compass",
    "baking": "flour yeast whisk sieve",
    "cycling": "helmet pump saddle bell",
    "office": "stapler paper pen folder",
    "garden": "spade rake hose seeds",
    "painting": "easel canvas brush palette",
    "swimming": "goggles towel flippers snorkel",
    "coffee": "beans grinder filter mug",
    "sewing": "needle thread thimble scissors",
    "fishing": "rod reel bait net",
    "baby": "nappies cot pram rattle",
    "tools": "hammer nails drill saw",
}

TOPICS = {
    "planets": "Mars Venus Jupiter Saturn",
    "composers": "Bach Mozart Haydn Chopin",
    "rivers": "Nile Danube Amazon Ganges",
    "metals": "Iron Copper Zinc Silver",
    "trees": "Oak Birch Maple Willow",
    "painters": "Monet Goya Vermeer Titian",
    "birds": "Robin Eagle Heron Swan",
    "games": "Chess Poker Bridge Dominoes",
}


def pick(rng: random.Random, choices: Sequence[T]) -> T:
    """Choose one item. Unlike `choice`, `random` is the same in every release of Python."""
    return choices[int(rng.random() * len(choices))]


def shuffled(rng: random.Random, items: Sequence[T]) -> list[T]:
    """Return the items in a random order, which is the same in every release of Python."""
    return sorted(items, key=lambda _: rng.random())


def fill(rng: random.Random, pattern: str, kinds: dict[str, str]) -> str:
    """Replace each slot of a pattern, such as {pet}, by a word of that kind."""
    nation = pick(rng, range(4))

    def word(slot: re.Match[str]) -> str:
        words = kinds[slot[1]].split()
        return words[nation] if kinds is KINDS and slot[1] in NATIONAL else pick(rng, words)

    return re.sub(r"{(\w+)}", word, pattern)


def sentences(count: int, topic: str | None = None, seed: int = 0) -> Iterator[list[str]]:
    """Yield the tokens of `count` sentences about one kind of word, or about all kinds."""
    rng = random.Random(seed)
    for _ in range(count):
        patterns = SENTENCES[topic or pick(rng, list(SENTENCES))]
        yield fill(rng, pick(rng, patterns), KINDS).split()


def unspaced(patterns: list[str], kinds: dict[str, str]) -> list[str]:
    """Return sentences of a language that is written without spaces."""
    rng = random.Random(0)
    return [fill(rng, pick(rng, patterns), kinds) for _ in range(1000)]


def rated_pairs() -> Iterator[str]:
    """Rate two words about 9 if they are of one kind, 5 if of related kinds, and otherwise 1."""
    rng = random.Random(0)
    related = [{"pet", "livestock"}, {"fruit", "vegetable"}]
    kind_of = {word: kind for kind in KINDS if kind not in NATIONAL for word in KINDS[kind].split()}
    for first, second in combinations(kind_of, 2):
        kinds = {kind_of[first], kind_of[second]}
        rating = 9 if len(kinds) == 1 else 5 if kinds in related else 1
        if rating > 1 or rng.random() < 0.1:
            yield f"{first}\t{second}\t{rating + rng.random() - 0.5:.1f}"


def recipes() -> Iterator[tuple[str, str, str]]:
    """Yield the name, the course and the text of each recipe."""
    rng = random.Random(0)
    for course, (ingredients, steps) in COURSES.items():
        for ingredient in ingredients.split():
            text = " ".join(shuffled(rng, steps.split("|") * 4))
            yield f"{ingredient}-{course}", course, text.replace("{}", ingredient)


def purchases() -> list[str]:
    """Return a shop's log. On each visit, a user buys from one aisle and may stray to another."""
    rng = random.Random(0)
    aisles = [aisle.split() for aisle in AISLES.values()]
    events = []
    for user in range(1200):
        for aisle in shuffled(rng, aisles)[:2]:
            items = shuffled(rng, aisle)[: pick(rng, [2, 3, 4])]
            if rng.random() < 0.2:
                items.append(pick(rng, pick(rng, aisles)))
            start = datetime(2024, 1, 1) + timedelta(minutes=pick(rng, range(500_000)))
            for step, item in enumerate(items):
                events.append((start + timedelta(minutes=2 * step), user, item))
    return [f"u{user},{item},{time:%Y-%m-%d %H:%M}" for time, user, item in sorted(events)]


def links() -> Iterator[str]:
    """Link the pages of each topic to each other, and each topic once to the next."""
    rng = random.Random(0)
    topics = [pages.split() for pages in TOPICS.values()]
    for pages, following in zip(topics, topics[1:] + topics[:1], strict=True):
        yield from (f"{first} {second}" for first, second in combinations(pages, 2))
        yield f"{pages[-1]} {pick(rng, following[1:-1])}"


def files() -> dict[str, str]:
    """Return the contents of each file, by its path from this folder."""
    lines = {
        "sample.txt": map(" ".join, sentences(5000)),
        "data/pairs.tsv": rated_pairs(),
        "data/chinese.txt": unspaced(CHINESE, CHINESE_KINDS),
        "data/japanese.txt": unspaced(JAPANESE, JAPANESE_KINDS),
        "data/recipes.csv": ["id,course,text", *('{},{},"{}"'.format(*row) for row in recipes())],
        **{f"data/recipes/{name}.txt": [text] for name, _, text in recipes()},
        "data/purchases.csv": ["user,item,time", *purchases()],
        "data/links.txt": links(),
    }
    return {name: "".join(f"{line}\n" for line in content) for name, content in lines.items()}


if __name__ == "__main__":
    for name, content in files().items():
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8", newline="\n")
