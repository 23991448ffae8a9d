"""One trainer for every method: they differ only in their targets and in what is added."""
