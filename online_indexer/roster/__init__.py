"""Who the speakers are: clustering, live labels, turns and names."""
