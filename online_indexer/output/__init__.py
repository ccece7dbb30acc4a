"""What becomes of the events: the timeline, the log, edits and exports."""
