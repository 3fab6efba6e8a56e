"""From dark and flat frames to a sensor file."""
