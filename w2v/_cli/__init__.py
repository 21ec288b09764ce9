"""Private: the `w2v` command. `commands.py` declares each subcommand, and another module runs it.

A subcommand's module, and with it numpy, is imported only after the command line has been parsed.
`--help` must answer at once, and BLAS reads its thread limit when numpy is first imported.
"""
