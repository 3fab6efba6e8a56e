"""Gaze on a screen from a front camera: TabletGaze (Huang et al., 2015), and a better default."""
