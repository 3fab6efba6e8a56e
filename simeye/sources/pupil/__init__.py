"""Recordings of Pupil Labs devices: Core, Invisible and Neon."""
