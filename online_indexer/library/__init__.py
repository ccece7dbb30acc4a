"""Known voices and the archive: enrolment, indexing, finding and recurring voices."""
