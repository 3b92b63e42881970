"""Files: our HDF5 formats and users' tables."""
