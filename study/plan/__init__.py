"""From a study file to a graph of stages."""
