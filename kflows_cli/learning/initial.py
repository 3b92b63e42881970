"""Starting values that the user gives, as `gaussian.alpha` and `gaussian.width`."""

from collections.abc import Iterable

from kflows_cli.errors import SettingsError, unknown_name
from kflows_cli.kernels.kernel import Kernel, term_names
from kflows_cli.kernels.term import TERMS

Initial = tuple[tuple[str, float], ...]
# α² has no slope at zero, so a weight that started there would never move.
SMALL_START = 0.01


def named_terms(initial: Initial) -> tuple[str, ...]:
    return term_names(key.partition(".")[0] for key, _ in initial)


def checked(initial: Initial, terms: Iterable[str]) -> Initial:
    """With each term under its registered name."""
    values = {}
    for key, value in initial:
        word, _, parameter = key.partition(".")
        (name,) = term_names([word])
        if name not in terms:
            raise SettingsError(f"--initial gives {key}, but {name} is not in --terms. Add it there.")
        if parameter != "alpha":
            _check_parameter(name, parameter, value)
        values[f"{name}.{parameter}"] = value
    return tuple(values.items())


def _check_parameter(name: str, key: str, value: float) -> None:
    parameters = TERMS[name].parameters
    if key not in parameters:
        raise unknown_name("parameter", f"{name}.{key}", [f"{name}.{own}" for own in ("alpha", *parameters)])
    limits, choices = parameters[key].limits, parameters[key].choices
    if choices and value not in choices:
        raise SettingsError(f"{name}.{key} must be one of {', '.join(f'{each:g}' for each in choices)}.")
    if limits and not limits[0] <= value <= limits[1]:
        raise SettingsError(f"{name}.{key} must start from {limits[0]:g} to {limits[1]:g}, not at {value:g}.")
    if value == 0 and not (limits or choices):
        raise SettingsError(f"{name}.{key} moves in proportion to its size, so it cannot start at 0.")


def with_initial(kernel: Kernel, initial: Initial, will_learn: bool) -> Kernel:
    given = dict(initial)
    alpha = {name: abs(given.get(f"{name}.alpha", weight)) for name, weight in kernel.alpha.items()}
    theta = {
        name: {key: given.get(f"{name}.{key}", value) for key, value in own.items()}
        for name, own in kernel.theta.items()
    }
    if will_learn:
        alpha = {name: weight or SMALL_START for name, weight in alpha.items()}
    return Kernel(alpha, theta)
