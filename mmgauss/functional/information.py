"""Information distances."""
