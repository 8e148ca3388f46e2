"""The data set: one input or many, opened by the reader that suits it."""
