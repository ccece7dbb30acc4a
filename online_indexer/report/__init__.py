"""A meeting afterwards, as one HTML page that needs nothing but a browser."""
