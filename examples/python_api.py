"""Fit a DataFrame that has dates and a gap, score it, save it and forecast."""

import pandas as pd

from kflows_cli import Forecaster, fetch_system

rows = fetch_system("Logistic", samples=400).training.values
population = pd.DataFrame(rows, pd.date_range("2020-01-01", periods=400, name="day"), ["population"])
past, later = population[:300].drop(pd.date_range("2020-03-01", "2020-03-10")), population[300:]

forecaster = Forecaster(note=print).fit(past)
print(f"Valid steps: {forecaster.evaluate(later)['valid_steps']:.0f}")

forecaster.save("population.h5")
print(Forecaster.load("population.h5").forecast(3))
