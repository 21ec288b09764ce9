"""`w2v train`."""

import os
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from w2v.cli import word_lists
from w2v.cli.arguments import (
    Blas,
    Parser,
    add_reporting,
    add_text_options,
    add_vector_choice,
    positive,
)
from w2v.cli.console import UserError, note, print_json, say
from w2v.cli.inputs import sources, text_settings, vectors_of
from w2v.cli.outputs import FORMATS_HELP, ModelOutput, add_format, check_outputs
from w2v.cli.settings import add_model_settings, given_settings

#: The lifecycle event in which a model remembers --lower and --tokenize, for `w2v infer`.
PREPARATION_EVENT = "prepared_text"

_Corpus = tuple[Any, Any]  # The models' first two arguments: an iterable, or files.

_EXAMPLES = f"""\
  w2v train corpus.txt -o model.w2v
  w2v train books/ --lower --tokenize --sg --vector-size 300 -o vectors.bin
  zcat dump.gz | w2v train - -o model.w2v
  w2v train reviews.txt --doc2vec -o reviews.w2v
  w2v train big.txt -o model.w2v --checkpoint run.ckpt --resume
  mpirun -n 4 w2v train --mpi big.txt -o model.w2v

{FORMATS_HELP}

word2vec.c's flags work too, with its defaults:
  -train -output -size -window -sample -hs -negative -threads -iter -min-count
  -alpha -classes -debug -binary -save-vocab -read-vocab -cbow"""


def add_commands(program: Parser) -> None:
    """Declare the command."""
    parser = program.add_command(
        "train",
        train,
        "learn word or document vectors from text",
        "CORPUS... -o OUTPUT [options]",
        _EXAMPLES,
        Blas.ONE,
    )
    parser.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="text files, folders or URLs, compressed or not; - is standard input",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write, such as model.w2v")
    add_format(parser)
    parser.add_argument(
        "--classes", type=positive, metavar="N", help="write N word clusters instead of vectors"
    )
    add_text_options(parser)
    groups = add_model_settings(parser)
    vocabulary = groups["vocabulary"]
    vocabulary.add_argument("--save-vocab", metavar="FILE", help="write each word and its count")
    vocabulary.add_argument("--read-vocab", metavar="FILE", help="take them from such a file")
    add_vector_choice(groups["documents"], "the whole model, or else documents")
    groups["running"].add_argument(
        "--mpi", action="store_true", help="train one model on all ranks of an MPI job"
    )
    add_reporting(parser)


def train(options: Namespace) -> int:
    """Learn vectors from text that has one sentence or document on each line, with white space
    between its words.
    """
    started = monotonic()
    is_doc2vec, settings = given_settings(options)
    if options.mpi:
        options.comm = _world()
    writes = options.comm is None or options.comm.Get_rank() == 0
    options.quiet = options.quiet or not writes
    if options.output is None and not options.save_vocab:  # First: `w2v train corpus model.w2v`.
        raise UserError("say where to write the model, as in -o model.w2v")
    corpus = _corpus(options, is_doc2vec)
    output = _plan_output(options, is_doc2vec, writes)

    settings = {"compute_loss": True, "progress": not options.quiet, **settings}
    settings |= {"encoding": options.encoding, "errors": options.errors, "comm": options.comm}
    stop = _Stop(saves=options.checkpoint is not None)
    with stop.on_signals():
        model = _fit(is_doc2vec, corpus, settings, stop, options)
        if model.stopped_early:
            options.stopped_together = True
            if writes:
                say(stop.explain(options.checkpoint))
            return 128 + stop.number
        if writes:
            _write(model, output, options, started)
    return 0


def _fit(
    is_doc2vec: bool, corpus: _Corpus, settings: dict[str, Any], stop: "_Stop", options: Namespace
) -> Any:
    from w2v.models import doc2vec, word2vec

    kind = doc2vec.Doc2Vec if is_doc2vec else word2vec.Word2Vec
    if options.output is not None and not options.read_vocab:
        return kind(*corpus, **settings, callbacks=[stop])  # This way, the corpus is read once.
    model = kind(**settings)
    if options.read_vocab:
        counts = word_lists.read_counts(options.read_vocab, options)
        model.build_vocab_from_freq(counts)
        model.corpus_total_words = sum(counts.values())
    else:
        model.build_vocab(*corpus)
    if options.output is not None:
        words = model.corpus_total_words
        model.train(*corpus, total_words=words, epochs=model.epochs, callbacks=[stop])
    return model


def _world() -> Any:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"--mpi needs an MPI and mpi4py: pip install mpi4py ({reason})") from error
    return MPI.COMM_WORLD


def _corpus(options: Namespace, is_doc2vec: bool) -> _Corpus:
    from w2v.corpus.readers import LineSentence, TaggedLineDocument

    files = sources(options.corpus)
    if not options.lower and not options.tokenize:
        return None, files
    reader = TaggedLineDocument if is_doc2vec else LineSentence
    return reader(files, **text_settings(options)), None


def _plan_output(options: Namespace, is_doc2vec: bool, writes: bool) -> ModelOutput | None:
    """Find now whatever would stop the result from being written."""
    if options.vectors == "documents" and not is_doc2vec:
        raise UserError("--vectors documents needs --doc2vec")
    if options.read_vocab and is_doc2vec:
        raise UserError("--read-vocab cannot be used with --doc2vec, which must count the lines")
    if options.resume and not options.checkpoint:
        raise UserError("--resume needs --checkpoint FILE, to say what to resume from")
    if options.checkpoint == "-":
        raise UserError("--checkpoint needs a file, since it is replaced again and again")
    output = None
    if options.output is not None and not options.classes:
        output = ModelOutput(options.output, options)
    if writes:
        paths = output.paths if output else [options.output]
        others = [options.save_vocab, options.checkpoint, options.dv_mapfile]
        check_outputs([*paths, *others], [*options.corpus, options.read_vocab], options)
        if options.checkpoint and not options.resume and os.path.exists(options.checkpoint):
            raise UserError(
                f"{options.checkpoint} exists: add --resume to go on from it, or delete it"
            )
    return output


def _write(model: Any, output: ModelOutput | None, options: Namespace, started: float) -> None:
    if options.save_vocab:
        word_lists.write_counts(options.save_vocab, model.wv)
    if output:
        model.add_lifecycle_event(PREPARATION_EVENT, **text_settings(options))
        output.write(model, options)
        summary = output.summary(model, options)
    elif options.output is not None:
        vectors = vectors_of(model, options, default="documents")
        word_lists.write_classes(options.output, vectors, options.classes)
        summary = f"Wrote the classes of {len(vectors):,} keys to {options.output}"
    else:
        summary = f"Wrote the counts of {len(model.wv):,} words to {options.save_vocab}"
    seconds = monotonic() - started
    note(options, f"{summary} in {seconds:.1f} s")
    if options.json:
        print_json(
            {
                "output": options.output,
                "words": len(model.wv),
                "documents": len(model.dv) if hasattr(model, "dv") else None,
                "vector_size": model.vector_size,
                "corpus_words": model.corpus_total_words,
                "epochs": model.epochs,
                "loss": model.loss_history,
                "seconds": round(seconds, 3),
            }
        )


class _Stop:
    """Turns SIGTERM, and Ctrl-C when there is a checkpoint to write, into an orderly stop.

    It is a callback so as to get hold of the model while its constructor is still training.
    """

    def __init__(self, saves: bool) -> None:
        self._model: Any = None
        self._signals = [signal.SIGTERM, signal.SIGINT] if saves else [signal.SIGTERM]
        self._asked = False
        self.number = int(signal.SIGTERM)  # Unless told otherwise: another rank may get the signal.

    def on_train_begin(self, model: Any) -> None:
        self._model = model

    def _ignore(self, model: Any) -> None:
        pass

    on_epoch_begin = on_epoch_end = on_train_end = _ignore

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        on_main_thread = threading.current_thread() is threading.main_thread()
        previous = {
            number: signal.signal(number, self._handle)
            for number in self._signals
            if on_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
        }
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _handle(self, number: int, _: object) -> None:
        if number == signal.SIGINT and (self._asked or self._model is None):
            raise KeyboardInterrupt
        if self._model is None:  # There is nothing to save yet.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        self._asked, self.number = True, number
        self._model.stop_training()

    def explain(self, checkpoint: str | None) -> str:
        stopped = f"w2v: stopped by {signal.Signals(self.number).name}"
        if checkpoint:
            return f"{stopped}; saved {checkpoint}. Run the same command with --resume to go on"
        return f"{stopped}; nothing was saved, since there is no --checkpoint"
