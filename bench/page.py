"""Write the report's results into docs/performance.md, between its markers, and draw the charts."""

import re
from html import escape
from statistics import median
from typing import NamedTuple

# These colours can be read on white and on black, so one transparent picture suits any theme.
TEXT, OURS, THEIRS = "#737c87", "#2f81f7", "#9aa3ad"
WIDTH = 420


class Result(NamedTuple):
    """A finished row of the report. `runs` has the figures of each run of each trial."""

    part: str
    label: str
    runs: dict

    def median(self, trial, figure):
        return median(run[figure] for run in self.runs[trial])

    def speedup(self, over="gensim"):
        return self.median(over, "seconds") / self.median("w2v", "seconds")

    def pair(self, figure, show):
        return f"{show(self.median('gensim', figure))} / {show(self.median('w2v', figure))}"


def rounded(value):
    """Show two significant digits, since runs differ in the third."""
    value = float(f"{value:.2g}")
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"


def score(value):
    return f"{round(value, 2) + 0:.2f}"  # Adding zero turns -0.00 into 0.00.


def table(heading, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def machine_section(machine, results):
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    times = [[run["seconds"] for run in runs] for row in results for runs in row.runs.values()]
    spread = median(max(seconds) / min(seconds) - 1 for seconds in times)
    return (
        f"Measured on {machine['workers']} cores of an {machine['processor']}, with {versions}. "
        f"The slowest of three runs typically took {spread:.0%} longer than the fastest."
    )


def speed_section(results):
    heading = ["Mode", "Speed-up", "Million words/s", "Peak MB", "Score"]
    rows = [
        [
            row.label,
            f"**{rounded(row.speedup())}**",
            row.pair("rate", rounded),
            row.pair("peak_mb", rounded),
            row.pair("score", score),
        ]
        for row in results
    ]
    return table(heading, rows)


def facebook_section(row):
    return (
        f"In FastText skip-gram, w2v is {rounded(row.speedup('fastText'))} times as fast as "
        f"Facebook's `fasttext` program, which takes {rounded(row.median('fastText', 'peak_mb'))} "
        f"MB and scores {score(row.median('fastText', 'score'))}."
    )


def scaling_section(workers, results):
    gains = [
        f"{rounded(row.speedup('one worker'))} ({row.label})"
        for row in results
        if "one worker" in row.runs
    ]
    return f"The speed-up of {workers} workers over one is {', '.join(gains)}."


def quality_section(results):
    rows = [[row.label, row.pair("score", score), row.pair("seconds", rounded)] for row in results]
    notes = [
        f"On the dependencies, counting co-occurrences scores "
        f"{score(row.median('w2v', 'counting'))} with no vectors."
        for row in results
        if "counting" in row.runs["w2v"][0]
    ]
    return "\n\n".join([table(["Data", "Score", "Seconds"], rows), *notes])


def tasks_section(results):
    rows, notes = [], []
    for row in results:
        rows.append([row.label, f"**{rounded(row.speedup())}**", row.pair("seconds", rounded)])
        if "score" in row.runs["w2v"][0]:
            notes.append(
                f"The share of nodes in the right community is {row.pair('score', score)}."
            )
        if "index" in row.runs:
            notes.append(
                f"With w2v's approximate index, the searches take "
                f"{rounded(row.median('index', 'seconds'))} seconds, at a recall@10 of "
                f"{score(row.median('index', 'score'))}."
            )
    return f"{table(['Task', 'Speed-up', 'Seconds'], rows)}\n\n{' '.join(notes)}".strip()


def text(x, y, words, colour=TEXT, size=13, bold=False):
    weight = ' font-weight="bold"' if bold else ""
    place = f'x="{x:.0f}" y="{y}"'
    return f'<text {place} fill="{colour}" font-size="{size}"{weight}>{escape(words)}</text>'


def chart(title, subtitle, groups):
    """Return an SVG of pairs of bars. A group is a label, then w2v's and gensim's (value, note).

    Each label stands above its bars, so that the chart is narrow enough for a phone.
    """
    longest = max(value for _, *bars in groups for value, _ in bars)
    shapes = [text(0, 16, title, size=16, bold=True), text(0, 35, subtitle)]
    y = 62
    for label, ours, theirs in groups:
        shapes.append(text(0, y, label, size=14, bold=True))
        bars = [("w2v", OURS, OURS, *ours), ("gensim", THEIRS, TEXT, *theirs)]
        for name, fill, ink, value, note in bars:
            y += 17
            length = max(1, (WIDTH - 170) * value / longest)
            size = f'width="{length:.1f}" height="13"'
            shapes.append(text(0, y, name, ink))
            shapes.append(f'<rect x="54" y="{y - 11}" {size} rx="2" fill="{fill}"/>')
            shapes.append(text(60 + length, y, note, ink))
        y += 25
    size = f'width="{WIDTH}" height="{y - 18}" viewBox="0 0 {WIDTH} {y - 18}"'
    font = 'font-family="Helvetica, Arial, Liberation Sans, DejaVu Sans, sans-serif"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} role="img">'
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>\n"])


def speed_chart(workers, results):
    groups = []
    for row in results:
        ours, theirs = row.median("w2v", "rate"), row.median("gensim", "rate")
        note = f"{rounded(ours)} ({rounded(row.speedup())}\N{MULTIPLICATION SIGN})"
        groups.append((row.label, (ours, note), (theirs, rounded(theirs))))
    subtitle = f"Million words a second, whole call, {workers} workers"
    return chart("Speed at equal settings", subtitle, groups)


def quality_chart(results):
    def bar(row, trial):
        value = row.median(trial, "score")
        return value, f"{score(value)} in {rounded(row.median(trial, 'seconds'))} s"

    groups = [(row.label, bar(row, "w2v"), bar(row, "gensim")) for row in results]
    subtitle = "Score of w2v.train and of gensim's defaults; higher is better"
    return chart("Quality with no settings", subtitle, groups)


def write(docs, machine, results):
    """Rewrite the page and the charts in the folder `docs`."""
    parts = "speed", "quality", "tasks", "facebook"
    speed, quality, tasks, facebook = ([r for r in results if r.part == part] for part in parts)
    sections = {
        "machine": machine_section(machine, results),
        "speed": speed and speed_section(speed),
        "facebook": facebook and facebook_section(*facebook),
        "scaling": speed and scaling_section(machine["workers"], speed),
        "quality": quality and quality_section(quality),
        "tasks": tasks and tasks_section(tasks),
    }
    path = docs / "performance.md"
    page = path.read_text("utf-8")
    for name, section in sections.items():
        marked = re.search(rf"(?s)<!--{name}-->(.*?)<!--end-->", page)
        if not marked:
            raise SystemExit(f"{path} lacks the markers <!--{name}--> and <!--end-->")
        section = section or f"The report's `{name}` figures have not been measured yet."
        page = f"{page[: marked.start(1)]}\n\n{section}\n\n{page[marked.end(1) :]}"
    path.write_text(page, "utf-8")

    (docs / "images").mkdir(exist_ok=True)
    if speed:
        (docs / "images/speed.svg").write_text(speed_chart(machine["workers"], speed), "utf-8")
    if quality:
        (docs / "images/quality.svg").write_text(quality_chart(quality), "utf-8")
