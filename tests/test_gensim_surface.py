"""Every public name of gensim's classes is in w2v's, and takes the same calls."""

import inspect
from importlib import import_module
from inspect import Parameter

import pytest

pytest.importorskip("gensim")

CLASSES = {
    "models.word2vec": [
        "Word2Vec",
        "LineSentence",
        "PathLineSentences",
        "Text8Corpus",
        "BrownCorpus",
    ],
    "models.doc2vec": ["Doc2Vec", "TaggedDocument", "TaggedLineDocument", "TaggedBrownCorpus"],
    "models.fasttext": ["FastText", "FastTextKeyedVectors"],
    "models.keyedvectors": ["KeyedVectors"],
    "models.phrases": ["Phrases", "FrozenPhrases"],
    "models.callbacks": ["CallbackAny2Vec"],
    "utils": ["SaveLoad", "ClippedCorpus", "RepeatCorpus", "RepeatCorpusNTimes"],
}
#: Defaults that differ on purpose; the migration page gives the reasons.
OTHER_DEFAULTS = {"workers", "total_sentences"}
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def both(module, name):
    return [getattr(import_module(f"{package}.{module}"), name) for package in ("w2v", "gensim")]


def public(names):
    return {name for name in names if not name.startswith("_")}


def same_default(ours, theirs):
    if callable(ours) and callable(theirs):
        return theirs.__name__ in (ours.__name__, "<lambda>")
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same_default, ours, theirs))
    return ours == theirs


def differences(ours, theirs):
    """Yield each way in which a call that `theirs` accepts could mean something else to `ours`."""
    mine = inspect.signature(ours).parameters
    other = inspect.signature(theirs).parameters
    kinds = {parameter.kind for parameter in other.values()}
    for position, (name, parameter) in enumerate(other.items()):
        if parameter.kind in VARIADIC:
            continue
        if name not in mine:
            yield f"lacks {name}"
        elif parameter.kind != Parameter.KEYWORD_ONLY and (
            list(mine).index(name) != position or mine[name].kind != parameter.kind
        ):
            yield f"has {name} elsewhere"
        elif name not in OTHER_DEFAULTS and not same_default(mine[name].default, parameter.default):
            yield f"has {name}={mine[name].default!r}, not {parameter.default!r}"
    if Parameter.VAR_POSITIONAL not in kinds:
        for name, parameter in mine.items():
            optional = (
                parameter.kind == Parameter.KEYWORD_ONLY
                and parameter.default is not Parameter.empty
            )
            if name not in other and not optional and parameter.kind not in VARIADIC:
                yield f"adds {name}, which must be an optional keyword"


def test_the_comparison_notices_differences():
    def theirs(a, b=1, c=2, d=3): ...
    def ours(a, c=2, b=1, e=0, *, f=0): ...

    assert len(list(differences(ours, theirs))) == 4
    assert list(differences(lambda a=1: 0, lambda a=2: 0)) == ["has a=1, not 2"]


@pytest.mark.parametrize(
    ("module", "name"), [(m, n) for m, names in CLASSES.items() for n in names]
)
def test_class(module, name):
    ours, theirs = both(module, name)
    special = {"__getitem__", "__setitem__", "__contains__", "__len__", "__iter__"} & {*dir(theirs)}
    assert (public(dir(theirs)) | special) - set(dir(ours)) == set()
    found = list(differences(ours, theirs))
    for member in sorted(public(dir(theirs))):
        if inspect.isfunction(getattr(theirs, member)) or inspect.ismethod(getattr(theirs, member)):
            pair = getattr(ours, member), getattr(theirs, member)
            found += [f"{member} {difference}" for difference in differences(*pair)]
    assert found == []


@pytest.mark.parametrize(
    "module",
    ["downloader", "test.utils", "utils", "matutils", "parsing.preprocessing", *list(CLASSES)[:5]],
)
def test_functions_that_both_have(module):
    ours, theirs = (import_module(f"{package}.{module}") for package in ("w2v", "gensim"))
    found = [
        f"{name} {difference}"
        for name in sorted(public(vars(ours)) & public(vars(theirs)))
        if inspect.isfunction(function := getattr(theirs, name))
        and function.__module__.startswith("gensim.")
        for difference in differences(getattr(ours, name), function)
    ]
    assert found == []


def instances(package):
    models, sentences = import_module(f"{package}.models"), [["a", "b"]] * 6
    words = models.Word2Vec(sentences, hs=1, workers=1)
    documents = [models.doc2vec.TaggedDocument(tokens, ["tag"]) for tokens in sentences]
    both_kinds = models.Doc2Vec(documents, workers=1)
    phrases = models.Phrases(sentences)
    fast = models.FastText(sentences, bucket=9, workers=1)
    return [fast, fast.wv, words, words.wv, both_kinds, both_kinds.dv, phrases, phrases.freeze()]


def test_attributes_of_trained_objects():
    missing = [
        f"{type(ours).__name__}.{name}"
        for ours, theirs in zip(instances("w2v"), instances("gensim"), strict=True)
        for name in sorted(public(vars(theirs)))
        if not hasattr(ours, name)
    ]
    assert missing == []
