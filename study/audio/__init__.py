"""Audio in files, and in memory-mapped shards."""
