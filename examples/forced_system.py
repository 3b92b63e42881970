"""A driven Duffing oscillator. The force is a known input: it is used, but not forecast."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from kflows_cli import Forecaster, TableOptions


def force(time):
    return 0.4 * np.cos(1.2 * time)


def duffing(time, state):
    x, v = state
    return v, x - x**3 - 0.3 * v + force(time)


time = np.arange(1500) * 0.1
x, v = solve_ivp(duffing, (0, time[-1]), (1, 0), "DOP853", time, rtol=1e-12, atol=1e-12).y
table = pd.DataFrame({"time": time, "x": x, "v": v, "force": force(time)})
past, later = table[:1300], table[1300:]

forecaster = Forecaster(table=TableOptions(inputs="force")).fit(past)
forecast = forecaster.forecast(200, future=later[["time", "force"]])
print(f"Largest error in x over 200 steps: {np.abs(forecast['x'].to_numpy() - later['x']).max():.1e}")
