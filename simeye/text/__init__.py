"""Results as text, for the command line and for Python alike."""
