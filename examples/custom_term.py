"""A kernel term of your own, without editing kflows.

    kflows train --system Ikeda --samples 1000 --plugin examples/custom_term.py --terms matern -o ikeda.h5
    kflows evaluate ikeda.h5 --plugin examples/custom_term.py

In Python, defining the term is enough: `python examples/custom_term.py`.
"""

from kflows_cli import Forecaster, Parameter, fetch_system, term


@term(definite=True, width=Parameter(lambda extent: extent.distance))
def matern(xp, pairs, width):
    """(1 + s + s²/3) exp(−s) for s = √5 r / width"""
    s = pairs.distance * (5**0.5 / width)
    return (1 + s + s**2 / 3) * xp.exp(-s)


if __name__ == "__main__":
    ikeda = fetch_system("Ikeda", samples=1000)
    forecaster = Forecaster("regular-kf", terms="matern", delay=1, lambda1=0).fit(ikeda.training)
    print(forecaster.model_.kernels[0].flat_theta)
    print(forecaster.evaluate(ikeda.continuation))
