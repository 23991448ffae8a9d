"""`python -m study.mismatch_grid`, the same as `nytt run mismatch_grid`."""

import sys

from study.cli import main

if __name__ == "__main__":
    main(["run", "mismatch_grid", *sys.argv[1:]])
