"""A study folder: its store, and the summary and tables that are written from it."""
