"""Indexing recordings, and searching them for a voice."""
