"""Known voices and the archive: enrolment, indexing, searching words, finding voices and recurring voices."""
