"""Two-speaker separation by sparse non-negative matrix factorisation."""
