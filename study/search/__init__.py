"""Adaptive search: Optuna proposes, and the schedule runs what the store lacks."""
