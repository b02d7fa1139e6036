"""What amph-tui costs, against its peers and against bare baselines: `python -m benchmarks`."""
