"""The kinds of stage. Each file has a typed config, a version, how it is planned and how it runs.

Planning must stay quick, so torch and SciPy are imported only where a stage runs.
"""
