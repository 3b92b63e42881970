"""How far ahead each forecaster stays right. Run `python -m benchmarks.horizon --help`."""
