"""`w2v train`."""

from argparse import Namespace
from time import monotonic
from typing import TYPE_CHECKING, Any

from w2v import Doc2Vec, FastText, Node2Vec, Word2Vec, load
from w2v._cli import word_lists
from w2v._cli.console import UserError, note, print_json, say
from w2v._cli.histories import with_validation
from w2v._cli.inputs import sources, vectors_of
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._cli.readers import reader_of, walk_settings
from w2v._cli.settings import as_flags, given_settings
from w2v._cli.signals import Stop
from w2v._io.opening import File, exists, name_of
from w2v._training.checkpoint import best_epoch
from w2v.corpus.readers import Word2VecCText
from w2v.models.automatic import with_defaults
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.fasttext import NGRAM_SETTINGS
from w2v.models.word2vec import was_interrupted

if TYPE_CHECKING:
    from mpi4py import MPI


def train(options: Namespace) -> int:
    """Learn vectors and write them. Return the exit code."""
    started = monotonic()
    kind = prepare(options)
    comm = _world() if options.mpi else None
    options.abort_job = comm.Abort if comm else None
    writes = comm is None or comm.Get_rank() == 0
    options.quiet = options.quiet or not writes
    output = plan_output(options, writes)
    corpus, given = read_inputs(options)

    settings = {"compute_loss": True, "progress": not options.quiet, "comm": comm}
    settings = with_defaults(kind, corpus, settings | given, options.defaults)
    stop = Stop(saves=options.checkpoint is not None)
    with stop.on_signals():
        model = _fit(kind, corpus, settings, [_Start(output, options), stop], options)
        if was_interrupted(model):
            options.abort_job = None  # All ranks stop together.
            if writes:
                say(stop.explain(options.checkpoint))
            return 128 + stop.number
        if writes:
            _write(model, output, options, started)
    return 0


def prepare(options: Namespace) -> type[Word2Vec]:
    """Fill in the flags that others imply, check them, and return the class of the model."""
    options.doc2vec |= bool(options.tag or options.files or given_settings(options, "documents"))
    options.fasttext |= bool(given_settings(options, "subwords"))
    options.graph = bool(walk_settings(options))
    options.defaults = options.defaults or ("gensim" if options.classic else "auto")
    _check_flags(options)
    inputs = [*options.corpus, *filter(None, [options.validation, options.init])]
    sources(inputs, announce=False)  # This names a missing file before any file is read.
    if options.fasttext:
        return FastText
    if options.graph:
        return Node2Vec
    return Doc2Vec if options.doc2vec else Word2Vec


def read_inputs(options: Namespace) -> tuple[Any, dict[str, Any]]:
    """Return a model's first argument and its keywords. Plain text is given as `corpus_file`."""
    settings = walk_settings(options) | given_settings(options)
    (corpus, files), validation = with_validation(_corpus(options), options)
    settings |= {"corpus_file": files, "validation": validation}
    if options.init:
        # --encoding is the corpus's, and would garble the UTF-8 that vector files are written in.
        settings["init"] = init = load(sources([options.init])[0], "r", errors=options.errors)
        if hasattr(init, "vector_size"):
            settings.setdefault("vector_size", init.vector_size)
        if options.fasttext and getattr(init, "bucket", 0):
            settings = {name: getattr(init, name) for name in NGRAM_SETTINGS} | settings
    return corpus, settings


def _check_flags(options: Namespace) -> None:
    if options.fasttext and options.doc2vec:
        flag = "--tag" if options.tag else "--files" if options.files else "--doc2vec"
        raise UserError(f"--fasttext and its n-grams are for words, and cannot go with {flag}")
    if options.format == "fasttext" and not options.fasttext:
        raise UserError("--format fasttext needs a model with n-grams: add --fasttext")
    if options.doc2vec and options.sg is not None:
        raise UserError("--sg is for words; for documents, its counterpart is --dbow --dbow-words")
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


def _corpus(options: Namespace) -> tuple[object, list[File] | None]:
    """Return a graph or a reader, or else the files of plain text. The other is None."""
    files = sources(options.corpus)
    if options.graph:
        return files[0], None
    if options.classic and not (options.column or options.files):
        return Word2VecCText(files, **given_settings(options, "input")), None
    reader = reader_of(files, options)
    return reader, files if reader is None else None


def _fit(
    kind: type[Word2Vec],
    corpus: Any,
    settings: dict[str, Any],
    callbacks: list[CallbackAny2Vec],
    options: Namespace,
) -> Word2Vec:
    """Train a model or, if only --save-vocab is asked for, just count its words."""
    if options.output is not None and not options.read_vocab:
        # The constructor reads the corpus once, for both counting and training.
        return kind(corpus, **settings, callbacks=callbacks)
    files = settings.pop("corpus_file")
    model = kind(**settings)
    if options.read_vocab:
        counts = word_lists.read_counts(options.read_vocab, options)
        model.build_vocab_from_freq(counts)
        model.corpus_total_words = sum(counts.values())
    else:
        model.build_vocab(corpus, corpus_file=files)
    if options.output is not None:
        length = {"total_words": model.corpus_total_words, "epochs": model.epochs}
        model.train(corpus, corpus_file=files, callbacks=callbacks, **length)
    return model


def _world() -> "MPI.Intracomm":
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"--mpi needs an MPI and mpi4py: pip install mpi4py ({reason})") from error
    return MPI.COMM_WORLD


def plan_output(options: Namespace, writes: bool) -> ModelOutput | None:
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


class _Start(CallbackAny2Vec):
    """Checks the keys and reports the chosen settings, which are known only after counting."""

    def __init__(self, output: ModelOutput | None, options: Namespace) -> None:
        self._output, self._options = output, options

    def on_train_begin(self, model: Word2Vec) -> None:
        if self._output:
            self._output.check_keys(model)
        if model.chosen_settings:
            flags = " ".join(as_flags(model.chosen_settings))
            note(self._options, f"For {model.corpus_total_words:,} tokens, chose {flags}")
