"""Glasses: parts on a frame that is worn, and slips."""
