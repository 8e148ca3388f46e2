"""A source for each layout and format of a methylation matrix."""
