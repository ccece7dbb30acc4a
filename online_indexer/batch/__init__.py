"""Work on finished recordings: one file or many, on one core or a cluster."""
