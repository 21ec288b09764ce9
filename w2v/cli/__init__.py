"""Private: the `w2v` command. Each subcommand's module has `add_commands`, which declares it.

These modules import numpy and the models only inside functions: `--help` must answer at once, and
BLAS reads its thread limit when numpy is first imported.
"""
