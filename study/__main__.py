"""`python -m study`, the same as `nytt`."""

from study.cli import main

main()
