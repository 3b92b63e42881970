"""Speed and memory, as ratios between things timed side by side in one run."""
