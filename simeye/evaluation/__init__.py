"""Judging a layout: whether it can be built, and how well it tracks."""
