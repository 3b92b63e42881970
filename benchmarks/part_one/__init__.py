"""Measurements of what Part I adds: bands, Lyapunov exponents, delays, updates and centres."""
