"""The library's SQLite file. All SQL is here."""
