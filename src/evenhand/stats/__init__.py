"""Metrics, intervals and rules, as functions of arrays. Only NumPy and SciPy are used here."""
