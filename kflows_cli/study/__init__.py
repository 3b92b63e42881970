"""The study: a grid of cells kept in a run folder, and the executors that fill it."""
