"""`python -m flowfm` is the `fm` command."""

import sys

from flowfm._native import main

if __name__ == "__main__":
    sys.exit(main())
