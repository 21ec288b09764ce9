"""Build the default benchmark corpus: the GCIDE and WordNet dictionaries, some 9 million words.

They come from Debian's and Ubuntu's packages: apt-get install dict-gcide dict-wn
"""

import gzip
import random
import re
import sys
from pathlib import Path

DICTIONARIES = [Path("/usr/share/dictd") / name for name in ("gcide.dict.dz", "wn.dict.dz")]
DEFAULT = Path(__file__).resolve().parent.parent / "build" / "dictionaries.txt"
MARKUP = re.compile(r"\\[^\\]*\\|\[(?:1913 Webster|WordNet|PJC|Webster)[^\]]*\]")


def default_corpus():
    """Return the corpus's path, building it on first use."""
    if not DEFAULT.exists():
        if not all(path.exists() for path in DICTIONARIES):
            sys.exit("The default corpus needs: apt-get install dict-gcide dict-wn")
        lines = [line for path in DICTIONARIES for line in entries(path)]
        random.Random(0).shuffle(lines)
        DEFAULT.parent.mkdir(exist_ok=True)
        DEFAULT.with_suffix(".part").write_text("".join(lines))
        DEFAULT.with_suffix(".part").replace(DEFAULT)
    return DEFAULT


def write_first_words(count, path):
    """Write the corpus's first lines to `path`, until they have `count` words."""
    with open(default_corpus(), encoding="utf-8") as lines, open(path, "w") as file:
        for line in lines:
            if count <= 0:
                break
            file.write(line)
            count -= len(line.split())


def count_words(path):
    with open(path, "rb") as lines:
        return sum(len(line.split()) for line in lines)


def entries(path):
    text = gzip.decompress(path.read_bytes()).decode("utf-8", "replace")
    for entry in re.split(r"\n(?=\S)", text):
        if words := re.findall(r"[a-z]+", MARKUP.sub(" ", entry).lower()):
            yield " ".join(words) + "\n"


if __name__ == "__main__":
    print(default_corpus())
