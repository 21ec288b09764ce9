"""`w2v phrases`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any, cast

from w2v._cli.console import UserError, note, print_json, print_table
from w2v._cli.inputs import kind_of, load_model, sources
from w2v._cli.outputs import check_outputs, target
from w2v._cli.settings import given_settings
from w2v._io.atomic import atomic_write
from w2v._io.opening import File
from w2v._system.progress import Display, open_display
from w2v.corpus._source import source_of
from w2v.corpus.readers import TaggedDocument, TaggedLineDocument
from w2v.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases

_LEARNING = ("min_count", "threshold", "scoring", "delimiter", "max_vocab_size", "connector_words")


def phrases(options: Namespace) -> None:
    """Learn or load phrases, and then list, save or apply them."""
    settings = _settings(options)
    if options.model and (settings or options.passes > 1):
        raise UserError("--model is used as it was saved; drop the options for learning")
    if options.save and options.passes > 1:
        raise UserError("--save holds one pass; run the command once for each, on the last output")
    files = sources(options.corpus)
    check_outputs([options.output, options.save], [*options.corpus, options.model], options)

    with open_display(not options.quiet) as display:
        text = _Text(files, options, display)
        found = _load(text, options) if options.model else _learn(text, options.passes, settings)
        if options.save:
            text.models[0].save(target(options.save))
        if options.output is not None:
            with atomic_write(target(options.output)) as file:
                for tokens in text.read("joining"):
                    file.write(f"{' '.join(tokens)}\n".encode(errors="surrogateescape"))

    ranked = sorted(found.items(), key=lambda item: -item[1])
    if options.json:
        print_json([{"phrase": phrase, "score": score} for phrase, score in ranked])
    elif options.output is None and not options.save:
        print_table([[phrase, f"{score:.4f}"] for phrase, score in ranked])
    if not options.model:
        hint = "" if found else "; try a lower --threshold or --min-count"
        note(options, f"Found {len(found):,} phrases{hint}")


def _settings(options: Namespace) -> dict[str, Any]:
    given = {name: value for name in _LEARNING if (value := getattr(options, name)) is not None}
    connectors = set(given.pop("connector_words", "").replace(",", " ").split())
    if options.english:
        connectors |= ENGLISH_CONNECTOR_WORDS
    if connectors:
        given["connector_words"] = connectors
    if options.scoring == "npmi":
        given.setdefault("threshold", 0.5)
    if options.delimiter == "":
        raise UserError("--delimiter cannot be empty")
    return given


class _Text:
    """The corpus, seen through the models learned so far. A pipe is copied to disk if need be."""

    def __init__(self, files: list[File], options: Namespace, display: Display) -> None:
        # This reader keeps blank lines and long ones, so line numbers still match the input's.
        reader = TaggedLineDocument(files, **given_settings(options, "input"))
        self._source = source_of(reader, tagged=True)
        if not options.model:
            self._source = self._source.replayable()
        self._display = display
        self._words: int | None = None
        self.models: list[Phrases | FrozenPhrases] = []

    def read(self, phase: str) -> Iterator[list[str]]:
        """Yield the tokens of each line, and show the progress under the name `phase`."""
        self._display.phase(phase, self._words)
        done = 0
        for tokens, _ in cast(Iterator[TaggedDocument], self._source.texts()):
            done += len(tokens)
            for model in self.models:
                tokens = model[tokens]
            yield tokens
            self._display.update(done)
        self._words = done


def _load(text: _Text, options: Namespace) -> dict[str, float]:
    model = load_model(options.model, options)
    if not isinstance(model, Phrases | FrozenPhrases):
        raise UserError(f"{options.model} holds {kind_of(model)}, not phrases")
    text.models.append(model)
    if options.output is not None and not options.json:  # The phrases will not be listed.
        return {}
    return model.phrasegrams if isinstance(model, FrozenPhrases) else model.export_phrases()


def _learn(text: _Text, passes: int, settings: dict[str, Any]) -> dict[str, float]:
    frozen = Phrases(text.read("counting"), **settings).freeze()
    text.models.append(frozen)
    found = dict(frozen.phrasegrams)
    for _ in range(1, passes):
        # Phrases are found in the text, since counts cannot tell earlier phrases from new ones.
        model = Phrases(text.read("counting"), **settings)
        found |= model.find_phrases(text.read("scoring"))
        text.models.append(model)
    return found
