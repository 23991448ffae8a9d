"""Work on a user's own files: training without clean audio, cleaning, separating and scoring."""
