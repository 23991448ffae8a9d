"""Reports: views of a run, rebuilt from its record and the store."""
