"""Labelled images from any source, their resampling, storage and splits."""
