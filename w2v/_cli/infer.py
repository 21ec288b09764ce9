"""`w2v infer`."""

from argparse import Namespace

from w2v import KeyedVectors
from w2v._cli.console import UserError, note, print_json, print_table
from w2v._cli.inputs import kind_of, load_model, sources
from w2v._cli.outputs import ModelOutput, check_outputs
from w2v._cli.query import as_json
from w2v._cli.readers import keyed_documents, reader_of
from w2v._cli.settings import given_settings


def infer(options: Namespace) -> None:
    """Compute a vector for each line, row or file."""
    files = sources(options.texts)
    reader, keys, output = reader_of(files, options), None, None
    if options.output is not None or not (options.json or options.similar):
        output = ModelOutput("-" if options.output is None else options.output, options)
        if output.name == "-" and options.similar:
            raise UserError("--similar and the output `-` both need standard output; drop one")
        check_outputs(output.paths, [options.model, *options.texts], options)

    model = load_model(options.model, options)
    if not hasattr(model, "infer_vectors"):
        raise UserError(
            f"{options.model} holds {kind_of(model)}, but only Doc2Vec can infer; "
            "train with --doc2vec"
        )
    vars(model).update(given_settings(options, "input"), workers=options.workers)
    if reader is not None:
        reader, keys = keyed_documents(reader)
    schedule = {name: getattr(options, name) for name in ("alpha", "min_alpha", "epochs")}
    rows = model.infer_vectors(reader, corpus_file=files if reader is None else None, **schedule)
    if not len(rows):
        raise UserError("the text has no lines" if reader is None else "the table has no rows")

    if output:
        vectors = KeyedVectors(model.vector_size)
        vectors.add_vectors(keys or list(map(str, range(len(rows)))), rows)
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
