"""Draw the README's chart, docs/speed.svg, from the first table of docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| ([^|]+) \| ([\d.]+) \| ([\d.]+) \| \*\*([\d.]+)\*\* \|", re.MULTILINE)


def main():
    rows = ROW.findall((DOCS / "performance.md").read_text(encoding="utf-8"))
    names, theirs, ours, ratios = zip(*rows, strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "w2v"})
    figure, plot = plt.subplots(figsize=(7.5, 0.8 + 0.33 * len(rows)), layout="constrained")
    places = np.arange(len(rows))
    bars = plot.barh(places - 0.2, np.array(ours, float), 0.4, color="#1f6fb2", label="w2v")
    plot.barh(places + 0.2, np.array(theirs, float), 0.4, color="#b0b0b0", label="gensim 4.4")
    plot.bar_label(bars, [f"{ratio}x" for ratio in ratios], padding=3)
    plot.set_yticks(places, names)
    plot.set_xlabel("million words a second, whole call, two workers")
    plot.invert_yaxis()
    plot.margins(x=0.08, y=0.02)
    plot.spines[["top", "right"]].set_visible(False)
    plot.legend(frameon=False, loc="lower right")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
