"""The stages joined together, from a stream's samples to its events."""
