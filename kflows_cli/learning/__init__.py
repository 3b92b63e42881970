"""Learning a kernel: losses, optimisers and Algorithm 1."""
