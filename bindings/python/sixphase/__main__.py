"""`python -m sixphase` is the `sixphase` command."""

import sys

from sixphase.cli import main

if __name__ == "__main__":
    sys.exit(main())
