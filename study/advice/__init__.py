"""Which noise to add, judged with no clean audio and no training."""
