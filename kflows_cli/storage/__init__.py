"""Our own files: the HDF5 formats, the cache, and writing whole or not at all."""
