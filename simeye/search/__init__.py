"""Proposing layouts, screening them, and confirming the best on data that the search never saw."""
