"""Each named method: a short recipe made from the lower layers."""
