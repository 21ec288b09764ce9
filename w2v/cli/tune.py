"""`w2v tune`."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from time import monotonic
from typing import Any

import w2v
from w2v._io.opening import is_url, name_of
from w2v.cli.console import UserError, note, print_json, printable, say
from w2v.cli.train import plan_output, prepare, read_inputs


def tune(options: Namespace) -> int:
    """Search for good settings, write the best model, and print the line that trains it again."""
    if not (options.validation or options.hold_out):
        raise UserError("say what to score: --validation FILE or, for a log, --hold-out 1")
    kind, started = prepare(options), monotonic()
    output = plan_output(options, writes=True)
    assert output is not None
    (corpus, *files), fixed = read_inputs(options)
    if files and files[0] is not None:
        fixed["corpus_file"] = files[0]
    if (seconds := options.seconds - (monotonic() - started)) <= 0:
        raise UserError("--seconds is too few: reading the inputs took them all")
    result = w2v.tune(kind, corpus, seconds=seconds, progress=not options.quiet, **fixed)
    note(options, output.write(result.model))
    scores = f"scores {result.score:.4f}, and {result.held_out_score:.4f} on the quarter held out"
    note(options, f"The best of {len(result.trials)} trials {scores}. To train it again:")
    line = _train_line(options.command_line, result.settings)
    if options.json:
        found = {name: getattr(result, name) for name in ("settings", "score", "held_out_score")}
        trials = list(map(asdict, result.trials))
        print_json({"output": options.output, "command": line, **found, "trials": trials})
    elif options.output in ("-", "/dev/stdout"):
        say(line)
    else:
        print(printable(line))
    return 0


def _train_line(words: list[str], settings: dict[str, Any]) -> str:
    """Return the user's own words, with the winner's flags in place of the search's."""
    own = ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in "--seconds", "--validation":
        own.add_argument(flag)
    for flag in "--next-item", "--json":
        own.add_argument(flag, action="store_true")
    end = words.index("--") if "--" in words else len(words)
    kept = own.parse_known_args(words[:end])[1]
    flags = [word for setting in settings.items() for word in _as_flags(*setting)]
    return shlex.join(map(_without_secrets, ["w2v", "train", *kept, *flags, *words[end:]]))


def _as_flags(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if name in ("sg", "dm", "dbow_words"):
        return [f"--{flag}" if value else "--dbow" if name == "dm" else f"--no-{flag}"]
    return [f"--{flag}={value}"] if value < 0 else [f"--{flag}", str(value)]


def _without_secrets(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + (name_of(value) if is_url(value) else value)
