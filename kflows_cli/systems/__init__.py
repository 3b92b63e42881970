"""Named chaotic systems: their list, their equations and the cache of their trajectories."""
