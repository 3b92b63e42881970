"""The study of 132 systems: keeping a finished run's tables, and what follows from them."""
