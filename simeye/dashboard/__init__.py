"""Figures, pictures and the static report."""
