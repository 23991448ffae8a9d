"""From a data file or a seed to checked clips, split without leaks."""
