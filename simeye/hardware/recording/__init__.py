"""Showing targets and writing a capture."""
