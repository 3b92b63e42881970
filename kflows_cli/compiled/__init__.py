"""Loops over time at compiled speed, from formulas that are written once, in NumPy. Start with `Scan`.

A step is called once on `Traced` arrays, which record its arithmetic on a `Tape`. One numba function, the
machine, replays any tape. So a new model, or a user's own term, costs a millisecond and no compilation.
`fused` does compile a tape, for an elementwise formula that is called many thousands of times.
"""
