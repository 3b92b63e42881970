"""The commands: the only use of click and rich. Each imports the numerical code inside its function."""
