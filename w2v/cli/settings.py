"""The flags that stand for the models' constructor arguments, and share their names."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

from w2v.cli.arguments import Parser, byte_count
from w2v.cli.console import UserError


class Setting(NamedTuple):
    """One argument. `default` is only shown: a flag that is not given is not passed on."""

    name: str
    kind: Callable[[str], Any]
    default: Any
    help: str
    alias: str | None = None


MODEL = [
    Setting("vector_size", int, 100, "dimensions of each vector", "--size"),
    Setting("window", int, 5, "the farthest neighbour of a word"),
    Setting("epochs", int, 5, "passes over the corpus; 10 with --doc2vec"),
    Setting("sg", bool, False, "skip-gram instead of CBOW: slower, better for rare words"),
    Setting("negative", int, 5, "negative samples for each word; 0 for none"),
    Setting("hs", bool, False, "hierarchical softmax"),
    Setting("alpha", float, 0.025, "the learning rate at the start"),
    Setting("min_alpha", float, 0.0001, "the learning rate at the end"),
    Setting("sample", float, 0.001, "thin out words more frequent than this; 0 for none"),
    Setting("ns_exponent", float, 0.75, "negatives are drawn by count to this power"),
    Setting("cbow_mean", bool, True, "average the context, rather than sum it"),
    Setting("shrink_windows", bool, True, "weigh near words more, by random window sizes"),
    Setting("shared_negatives", bool, True, "one draw of negatives for a whole window"),
    Setting("seed", int, 1, "for the random numbers"),
    Setting("comment", str, None, "a note to keep in the model"),
]
VOCABULARY = [
    Setting("min_count", int, 5, "ignore rarer words"),
    Setting("max_final_vocab", int, None, "keep at most this many words"),
    Setting("max_vocab_size", int, None, "forget rare words while counting, past this many"),
    Setting("sorted_vocab", bool, True, "put frequent words first"),
    Setting("null_word", bool, False, "add a padding word"),
]
DOCUMENTS = [
    Setting("dm", bool, True, "PV-DM; --no-dm is --dbow"),
    Setting("dbow_words", bool, False, "with --dbow, train word vectors too"),
    Setting("dm_mean", bool, None, "average the inputs, rather than sum them"),
    Setting("dm_concat", bool, False, "concatenate the inputs"),
    Setting("dm_tag_count", int, 1, "tags of each document, for --dm-concat"),
    Setting("dv_mapfile", str, None, "keep the document vectors in this file, not in memory"),
]
RUNNING = [
    Setting("workers", int, None, "threads (default: the CPU budget; see `w2v info`)", "--threads"),
    Setting("deterministic", bool, False, "the same vectors on every run, a little more slowly"),
    Setting("checkpoint", str, None, "save here at each epoch, now and then, and on SIGTERM"),
    Setting("checkpoint_interval", float, 600.0, "seconds between checkpoints within an epoch"),
    Setting("resume", bool, False, "go on from the checkpoint, if it exists"),
    Setting("memory_budget", byte_count, "1G", "of the encoded corpus; the rest goes to disk"),
    Setting("batch_words", int, 10000, "a hint for the size of a job"),
    Setting("queue_factor", int, 2, "jobs waiting for each worker"),
    Setting("compute_loss", bool, None, "record the loss (default: on; off needs --quiet)"),
]
SETTINGS = [*MODEL, *VOCABULARY, *DOCUMENTS, *RUNNING]
_METAVARS = {int: "N", float: "X", str: "FILE", byte_count: "SIZE"}


def add_settings(group: Any, settings: list[Setting]) -> None:
    """Add a flag for each setting."""
    for setting in settings:
        flags = ["--" + setting.name.replace("_", "-"), *filter(None, [setting.alias])]
        default = setting.default
        if setting.kind is bool:
            how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
            default = "on" if default else None
        else:
            metavar = "TEXT" if setting.name == "comment" else _METAVARS[setting.kind]
            how = {"type": setting.kind, "metavar": metavar}
        shown = "" if default is None else f" (default: {default})"
        group.add_argument(*flags, help=setting.help + shown, **how)


def add_model_settings(parser: Parser) -> dict[str, Any]:
    """Add every setting, and return the groups that they are listed in."""
    titles = {"model": MODEL, "vocabulary": VOCABULARY, "documents": DOCUMENTS, "running": RUNNING}
    groups = {title: parser.add_argument_group(title) for title in titles}
    documents = groups["documents"]
    documents.add_argument(
        "--doc2vec",
        action="store_true",
        help="learn a vector for each line, tagged with its number from 0; "
        "the flags below imply this",
    )
    documents.add_argument(
        "--dbow", dest="dm", action="store_const", const=False, help="PV-DBOW instead of PV-DM"
    )
    for title, settings in titles.items():
        add_settings(groups[title], settings)
    return groups


def given_settings(options: argparse.Namespace) -> tuple[bool, dict[str, Any]]:
    """Return whether the model is Doc2Vec, and the arguments that were given for it."""
    values = ((setting.name, getattr(options, setting.name)) for setting in SETTINGS)
    given = {name: value for name, value in values if value is not None}
    is_doc2vec = options.doc2vec or any(setting.name in given for setting in DOCUMENTS)
    if is_doc2vec and "sg" in given:
        raise UserError("--sg is for words; for documents, its counterpart is --dbow --dbow-words")
    if given.get("dbow_words") and given.get("dm", True):
        raise UserError("--dbow-words has no effect without --dbow")
    return is_doc2vec, given
