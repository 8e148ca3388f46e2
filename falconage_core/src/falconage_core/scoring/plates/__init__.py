"""A cohort held in many files: read as one, scored a file at a time, on one core or many."""
