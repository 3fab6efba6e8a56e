"""A design as a mechanical engineer needs it."""
