"""`w2v infer`."""

from argparse import Namespace
from collections.abc import Hashable, Sequence

from w2v import Doc2Vec, KeyedVectors, TaggedFiles, TextColumn
from w2v._cli.console import UserError, note, print_json, print_table
from w2v._cli.inputs import kind_of, load_model, sources
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._cli.query import as_json
from w2v._cli.readers import reader_of
from w2v._cli.settings import given_settings
from w2v._io.arrow import as_keys
from w2v._io.tables import Table


def infer(options: Namespace) -> None:
    """Compute a vector for each line, row or file."""
    files = sources(options.texts)
    reader = reader_of(files, options)
    output = None
    if options.output is not None or not (options.json or options.similar):
        output = ModelOutput("-" if options.output is None else options.output, options)
        if output.name == "-" and options.similar:
            raise UserError("--similar and the output `-` both need standard output; drop one")
        check_outputs(output.paths, [options.model, *options.texts], options)

    model = load_model(options.model, options)
    if not isinstance(model, Doc2Vec):
        raise UserError(
            f"{options.model} holds {kind_of(model)}, but only Doc2Vec can infer; "
            "train with --doc2vec"
        )
    for name, value in given_settings(options, "input").items():
        setattr(model, name, value)
    model.workers = options.workers
    keys: Sequence[Hashable] = reader.tags if isinstance(reader, TaggedFiles) else []
    if isinstance(reader, TextColumn) and reader.tags:
        reader, keys = _texts_and_keys(reader)
    schedule = {name: getattr(options, name) for name in ("alpha", "min_alpha", "epochs")}
    rows = model.infer_vectors(reader, corpus_file=files if reader is None else None, **schedule)
    if not len(rows):
        raise UserError("the text has no lines" if reader is None else "the table has no rows")

    if output:
        vectors = KeyedVectors(model.vector_size)
        vectors.add_vectors(list(keys) or list(map(str, range(len(rows)))), rows)
        summary = output.write(vectors)
        if output.name != "-":
            note(options, summary)
    if options.similar:
        neighbours = model.dv.most_similar_batch(rows, options.similar)
        found = zip(keys or range(len(rows)), neighbours, strict=True)
        if options.json:
            print_json([as_json(key, answers) for key, answers in found])
        else:
            print_table([[n, tag, f"{score:.4f}"] for n, near in found for tag, score in near])
    elif options.json:
        print_json({"output": output.name, "documents": len(rows)} if output else rows)


def _texts_and_keys(reader: TextColumn) -> tuple[TextColumn, list[Hashable]]:
    """Read a table's texts and tags together, since a pipe can be read only once."""
    if len(reader.tags) > 1:
        raise UserError("give --tag once, for the column that names each document")
    table = Table(reader.source, reader.delimiter, reader.encoding, reader.errors, reader.header)
    texts, tags = table.read([reader.column, *reader.tags])
    if tags.null_count or tags.type.num_fields or len(tags.unique()) < len(tags):
        raise UserError(
            f"--tag needs one id in every row, all different; {reader.tags[0]!r} lacks that"
        )
    return TextColumn(texts), as_keys(tags.combine_chunks()).to_pylist()
