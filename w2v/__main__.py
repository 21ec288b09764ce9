"""`python -m w2v` is the `w2v` command."""

import sys

from w2v._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
