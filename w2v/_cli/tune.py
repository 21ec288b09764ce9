"""`w2v tune`."""

import shlex
import signal
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from time import monotonic

import w2v
from w2v._cli.console import note, print_json, printable, say
from w2v._cli.settings import as_flags
from w2v._cli.signals import handling
from w2v._cli.train import plan_output, prepare, read_inputs
from w2v._io.opening import is_url, name_of


def tune(options: Namespace) -> int:
    """Search for good settings, write the best model, and print the line that trains it again."""
    kind, started = prepare(options), monotonic()
    output = plan_output(options, writes=True)
    assert output is not None
    corpus, fixed = read_inputs(options)
    seconds = max(0, options.seconds - (monotonic() - started))
    fixed |= {"defaults": options.defaults, "progress": not options.quiet}
    with handling([signal.SIGTERM], signal.default_int_handler):  # SIGTERM acts as Ctrl-C does.
        result = w2v.tune(kind, corpus, seconds=seconds, **fixed)
    note(options, output.write(result.model))
    note(options, f"{_verdict(result)} To train it again:")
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


def _verdict(result: w2v.Tuned) -> str:
    first, best, count = result.trials[0], result.best, len(result.trials)
    held_out = f"{best.held_out_score:.4f} on the quarter held out"
    if best is first:
        return f"Of {count} trials the first is the best, with {held_out}."
    verdict = f"The best of {count} trials scores {held_out}"
    if first.held_out_score is None:
        return f"{verdict}, and the first failed."
    verdict += f", and the first {first.held_out_score:.4f}."
    if result.settings != best.settings:
        verdict += " That is no gain beyond the noise, so the first is kept."
    return verdict


def _train_line(words: list[str], settings: dict[str, float]) -> str:
    """Return the user's own words, with the winner's flags in place of the search's."""
    own = ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in "--seconds", "--validation":
        own.add_argument(flag)
    for flag in "--next-item", "--json":
        own.add_argument(flag, action="store_true")
    end = words.index("--") if "--" in words else len(words)
    kept = own.parse_known_args(words[:end])[1]
    flags = as_flags(settings)
    return shlex.join(map(_without_secrets, ["w2v", "train", *kept, *flags, *words[end:]]))


def _without_secrets(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + (name_of(value) if is_url(value) else value)
