"""Kernel terms, their weighted sum, and tiled Gram matrices."""
