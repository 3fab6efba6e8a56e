"""A built prototype against its prediction."""
