"""How far to trust a forecast: calibrated bands for every model, and the kernel's own error bound."""
