"""Decide which columns of a table or an edge list are the source, the target and the weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from w2v._io.cells import TIME_HEADING, folded
from w2v._io.tables import position_of
from w2v._system.messages import Message

_END_NAMES = "source target", "src dst", "from to", "node1 node2", "id1 id2", "fromnodeid tonodeid"
_WEIGHT_HEADING = re.compile(r".*(weight|score|count|rating|strength|value|similarity)s?|w")
_NO_HEADING = re.compile(r"(v|x|c|col|column)?\d+")


@dataclass
class EdgeColumns:
    """The user's choice of columns. `Walks` describes the fields."""

    table: str = "The table"
    source: object = None
    target: object = None
    weight: object = None
    weighted: bool | None = None
    is_guess = False
    """Whether the weights were chosen only for being third."""

    def choose(self, names: Sequence[object], is_list: bool = False) -> list[int]:
        """Return the positions of the source, the target and any weight.

        Columns that the user named come first, and then those with the usual headings. Order
        decides the rest, but only where it is safe: in a table with two columns or no real
        headings, or with three if it `is_list` or the third is headed as a weight or a time.
        """
        headings = list(map(folded, names))
        if self.source is not None:
            ends = [position_of(self.table, end, names) for end in (self.source, self.target)]
        else:
            usual = (pair for pair in map(str.split, _END_NAMES) if set(pair) <= set(headings))
            ends = list(map(headings.index, next(usual, [])))
        weights = [at for at, heading in enumerate(headings) if heading == "weight"][:1]
        if self.weight is not None:
            weights = [position_of(self.table, self.weight, names)]
        others = [at for at, heading in enumerate(headings) if heading and at not in ends + weights]
        last = headings[others[-1]] if others else ""
        is_time, is_weight = TIME_HEADING.fullmatch(last), _WEIGHT_HEADING.fullmatch(last)
        is_bare = all(_NO_HEADING.fullmatch(headings[at]) for at in others)
        is_third = len(ends) + len(others) == 3 and bool(is_list or is_time or is_weight)
        if not ends and (len(others) == 2 or is_bare or is_third):
            ends, others = others[:2], others[2:]
        if len(ends) < 2:
            cause = f"{self.table}'s columns are: {', '.join(map(repr, names)):.500}."
            remedy = "Name those of the edges with {source} and {target}, and any {weight}."
            raise ValueError(Message(cause, remedy))
        wants_weights = self.weighted or (self.source is None and not is_time)
        if others and not weights and wants_weights and (is_bare or is_third):
            weights, self.is_guess = others[:1], not (self.weighted or is_weight)
        if self.weighted and not weights:
            position_of(self.table, "weight", names)  # This raises the error that lists them.
        return ends if self.weighted is False else ends + weights
