"""`w2v train` and `w2v tune`, which share their flags."""

import shlex
import signal
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from time import monotonic
from typing import TYPE_CHECKING, Any

import w2v
from w2v import Doc2Vec, Events, FastText, Node2Vec, Word2Vec
from w2v._cli import word_lists
from w2v._cli.arguments import SETTINGS, as_flags, given, settings_in
from w2v._cli.commands import GRAPH_FLAGS
from w2v._cli.console import UserError, note, print_json, printable, say, without_secrets
from w2v._cli.inputs import sources, vectors_of
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._cli.readers import histories_on_lines, read_histories, reader_of
from w2v._io.decoding import check_codec
from w2v._io.opening import exists, name_of
from w2v._training.checkpoint import best_epoch
from w2v.corpus.readers import Word2VecCText
from w2v.models._base import was_interrupted
from w2v.models.automatic import with_defaults
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.fasttext import NGRAM_SETTINGS

if TYPE_CHECKING:
    from mpi4py import MPI

_TABLE_FLAGS = ("tag", "files", "column", "by", "order", "gap")


def train(options: Namespace) -> int:
    """Learn vectors and write them. Return the exit code."""
    started = monotonic()
    model_class = _prepare(options)
    comm = _world() if options.mpi else None
    options.abort_job = comm.Abort if comm else None
    writes = comm is None or comm.Get_rank() == 0
    options.quiet = options.quiet or not writes
    output = _plan_output(options, writes)
    corpus, settings = _read_inputs(options)
    settings = {"compute_loss": True, "comm": comm} | settings
    settings = with_defaults(model_class, corpus, settings, options.defaults)

    run = _Run(output, options)
    signals = [signal.SIGTERM, signal.SIGINT] if options.checkpoint else [signal.SIGTERM]
    with _handling(signals, run.stop):
        model = _fit(model_class, corpus, settings, run, options)
        if was_interrupted(model):
            options.abort_job = None  # All ranks stop together.
            # A rank that got no signal was stopped through another rank, as by SIGTERM.
            cause = signal.Signals(run.signal_number or signal.SIGTERM)
            saved = "nothing was saved, since there is no --checkpoint"
            if options.checkpoint:
                saved = f"saved {name_of(options.checkpoint)}. Run it again with --resume to go on"
            if writes:
                say(f"w2v: stopped by {cause.name}; {saved}")
            return 128 + cause
        if writes:
            _write(model, output, options, started)
    return 0


def tune(options: Namespace) -> None:
    """Search for good settings, write the best model, and print the line that trains it again."""
    model_class, started = _prepare(options), monotonic()
    output = _plan_output(options, writes=True)
    assert output is not None
    corpus, fixed = _read_inputs(options)
    seconds = max(0, options.seconds - (monotonic() - started))
    with _handling([signal.SIGTERM], signal.default_int_handler):  # SIGTERM acts as Ctrl-C does.
        result = w2v.tune(model_class, corpus, seconds=seconds, defaults=options.defaults, **fixed)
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


def _prepare(options: Namespace) -> type[Word2Vec]:
    """Fill in the flags that others imply, check them, and return the class of the model."""
    is_tagged = options.tag or options.files
    options.doc2vec |= bool(is_tagged or given(options, settings_in("documents")))
    options.fasttext |= bool(given(options, settings_in("subwords")))
    options.graph |= bool(given(options, GRAPH_FLAGS))
    options.defaults = options.defaults or ("gensim" if options.classic else "auto")
    _check_flags(options)
    check_codec(options.encoding or "utf8", options.errors or "strict")
    inputs = [*options.corpus, *filter(None, [options.validation, options.init])]
    sources(inputs, announce=False)  # This names a missing file before any file is read.
    if options.fasttext:
        return FastText
    if options.graph:
        return Node2Vec
    return Doc2Vec if options.doc2vec else Word2Vec


def _check_flags(options: Namespace) -> None:
    """Refuse flags that contradict each other, or that would silently have no effect."""
    for flag in (*_TABLE_FLAGS, "doc2vec", "fasttext", "lower", "tokenize"):
        if options.graph and getattr(options, flag):
            raise UserError(
                f"--{flag} is not for graphs, whose names stay as written and whose columns are "
                "named with --source and --target"
            )
    if options.graph and len(options.corpus) > 1:
        raise UserError(
            f"a graph is one file, but {options.corpus[1]!r} is a second. To set q, write --q"
        )
    if options.fasttext and options.doc2vec:
        flag = "--tag" if options.tag else "--files" if options.files else "--doc2vec"
        raise UserError(f"--fasttext and its n-grams are for words, and cannot go with {flag}")
    if options.format == "fasttext" and not options.fasttext:
        raise UserError("--format fasttext needs a model with n-grams: add --fasttext")
    is_dm = options.defaults == "gensim" if options.dm is None else options.dm
    if options.dbow_words and is_dm:
        raise UserError("--dbow-words has no effect without --dbow")
    if options.output is None and not options.save_vocab:
        raise UserError("say where to write the model, as in -o model.w2v")
    if options.vectors == "documents" and not options.doc2vec:
        raise UserError("--vectors documents needs --doc2vec")
    if options.read_vocab and options.doc2vec:
        raise UserError("--read-vocab cannot be used with --doc2vec, which must count the lines")
    if options.checkpoint == "-":
        raise UserError("--checkpoint needs a file, since it is replaced again and again")
    if (options.hold_out or options.before is not None) and not options.by:
        raise UserError("--hold-out and --before are for a log of events, so they need --by")
    if options.hold_out and options.before is not None:
        raise UserError("--hold-out and --before both split the log: choose one")
    if options.next_item and not options.validation:
        raise UserError("--next-item says how to read --validation FILE, which is missing")
    if options.validation in options.corpus and not options.by:
        raise UserError("--validation is the corpus, so its score would measure memory: split it")


def _plan_output(options: Namespace, writes: bool) -> ModelOutput | None:
    """Return where the model goes, and raise now any error that writing it would."""
    output = None
    if options.output is not None and not options.classes:
        output = ModelOutput(options.output, options)
    if writes:
        paths = output.paths if output else [options.output]
        others = [options.save_vocab, options.checkpoint, options.dv_mapfile]
        read = [options.read_vocab, options.node_types, options.init, options.validation]
        check_outputs([*paths, *others], [*options.corpus, *read], options)
        if options.checkpoint and not options.resume and exists(options.checkpoint):
            name = name_of(options.checkpoint)
            raise UserError(f"{name} exists: add --resume to go on from it, or delete it")
    return output


def _read_inputs(options: Namespace) -> tuple[Any, dict[str, Any]]:
    """Return a model's first argument and its keywords. Plain text is given as `corpus_file`."""
    files, settings = sources(options.corpus), given(options, SETTINGS)
    corpus: Any
    if options.graph:
        corpus = files[0]
        settings |= given(options, [*GRAPH_FLAGS, "delimiter", "header"])
    elif options.classic and not any(given(options, [*_TABLE_FLAGS, "delimiter"]).values()):
        corpus = Word2VecCText(files, **given(options, settings_in("input")))
    else:
        corpus = reader_of(files, options)

    validation: object = None
    if options.hold_out or options.before is not None:
        corpus, held_out = _split(corpus, options)
        validation = held_out if options.command == "tune" or options.patience else None
    if options.validation:
        validation = tests = sources([options.validation])
        if options.next_item:
            validation = histories_on_lines(tests, options)
        elif options.by:
            validation = read_histories(tests, options)
    settings["corpus_file"] = files if corpus is None else None
    settings |= {"validation": validation, "progress": not options.quiet}

    if options.init:
        # --encoding is the corpus's, and would garble the UTF-8 that vector files are written in.
        settings["init"] = init = w2v.load(sources([options.init])[0], "r", errors=options.errors)
        if hasattr(init, "vector_size"):
            settings.setdefault("vector_size", init.vector_size)
        if options.fasttext and getattr(init, "bucket", 0):
            settings = {name: getattr(init, name) for name in NGRAM_SETTINGS} | settings
    return corpus, settings


def _split(events: Events, options: Namespace) -> tuple[Events, Events]:
    """Return the events to train on, and those to score, by --hold-out or --before."""
    if options.hold_out:
        training, test = map(events.without_last, (options.hold_out, options.hold_out - 1))
    else:
        training, test = events.before(options.before), events
    if len(events) and not len(training):
        flag = "--hold-out" if options.hold_out else "--before"
        raise UserError(f"{flag} leaves nothing to train on")
    return training, test


class _Run(CallbackAny2Vec):
    """Gets hold of the model, whose constructor does not return until training is over."""

    def __init__(self, output: ModelOutput | None, options: Namespace) -> None:
        self._output, self._options = output, options
        self._model: Word2Vec | None = None
        self.signal_number: int | None = None

    def on_train_begin(self, model: Word2Vec) -> None:
        """Check the keys and report the chosen settings, which are known only after counting."""
        if self._output:
            self._output.check_keys(model)
        if model.chosen_settings:
            flags = " ".join(as_flags(model.chosen_settings))
            note(self._options, f"For {model.corpus_total_words:,} tokens, chose {flags}")
        self._model = model

    def stop(self, number: int, _: object) -> None:
        """Turn a signal into an orderly stop. A second Ctrl-C does not wait for it."""
        if number == signal.SIGINT and (self.signal_number or self._model is None):
            raise KeyboardInterrupt
        if self._model is None:  # There is nothing to save yet.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        else:
            self.signal_number = number
            self._model.stop_training()


@contextmanager
def _handling(signals: Iterable[int], handler: Callable[..., object]) -> Iterator[None]:
    """Handle signals during a `with` block, except those that the process was told to ignore."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, handler)
        for number in signals
        if on_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _fit(
    model_class: type[Word2Vec],
    corpus: Any,
    settings: dict[str, Any],
    run: _Run,
    options: Namespace,
) -> Word2Vec:
    """Train a model or, if only --save-vocab is asked for, just count its words."""
    if options.output is not None and not options.read_vocab:
        # The constructor reads the corpus once, for both counting and training.
        return model_class(corpus, **settings, callbacks=[run])
    files = settings.pop("corpus_file")
    model = model_class(**settings)
    if options.read_vocab:
        counts = word_lists.read_counts(options.read_vocab, options)
        model.build_vocab_from_freq(counts)
        model.corpus_total_words = sum(counts.values())
    else:
        model.build_vocab(corpus, corpus_file=files)
    if options.output is not None:
        words = model.corpus_total_words
        model.train(corpus, files, total_words=words, epochs=model.epochs, callbacks=[run])
    return model


def _world() -> "MPI.Intracomm":
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        remedy = f"pip install 'w2v[mpi]' ({reason})"
        raise UserError(f"--mpi needs an MPI and the extra `mpi`: {remedy}") from error
    return MPI.COMM_WORLD


def _write(model: Word2Vec, output: ModelOutput | None, options: Namespace, started: float) -> None:
    if options.save_vocab:
        word_lists.write_counts(options.save_vocab, model, options.classic)
    if output:
        summary = output.write(model)
    elif options.output is not None:
        vectors = vectors_of(model, options, default="documents")
        word_lists.write_classes(options.output, vectors, options.classes)
        summary = f"Wrote the classes of {len(vectors):,} keys to {options.output}"
    else:
        summary = f"Wrote the counts of {len(model.wv):,} words to {options.save_vocab}"
    seconds, scores = monotonic() - started, model.validation_history
    kept = best_epoch(scores) if options.patience else len(scores)
    if scores:
        which = f"Kept epoch {kept} of {len(scores)}, whose" if options.patience else "The last"
        note(options, f"{which} validation score is {scores[kept - 1]:.4f}")
    note(options, f"{summary} in {seconds:.1f} s")
    if options.json:
        print_json(
            {
                "output": options.output,
                "words": len(model.wv),
                "documents": len(model.dv) if isinstance(model, Doc2Vec) else None,
                "vector_size": model.vector_size,
                "corpus_words": model.corpus_total_words,
                "epochs": model.epochs,
                "chosen_settings": dict(model.chosen_settings),
                "loss": model.loss_history,
                "validation": scores,
                "kept_epoch": kept or None,
                "seconds": round(seconds, 3),
            }
        )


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
    return shlex.join(map(without_secrets, ["w2v", "train", *kept, *flags, *words[end:]]))
