"""scipy.stats distributions as finite ones, fine enough to stand for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special, stats

from finitum import InputError, OptionError
from finitum.arrays import Floats
from finitum.errors import unknown
from finitum.options import coerce

ATOMS = 2048
TAIL_LOG_ODDS = 32.0
"""Quantiles are followed until a chance of about 1e-14 is left; one atom takes the rest."""
MOST_WHOLE_VALUES = 2**18
_FAMILIES = (stats.rv_continuous, stats.rv_discrete)


def discretised(given: Any) -> tuple[Floats, Floats]:
    """Values and probabilities for a frozen distribution, a name, or a name with parameters."""
    law = _frozen({"name": given} if isinstance(given, str) else given)
    with np.errstate(all="ignore"):
        lowest, highest = law.support()
        if np.ndim(lowest):
            raise InputError("each parameter must be one number")
        if np.isnan(lowest):
            raise InputError(f"the parameters are not valid for {law.dist.name}")
        if lowest < 0:
            raise InputError(
                f"{law.dist.name} takes negative values, down to {lowest:g}; "
                "shift it with `loc`, or use one that starts at 0, such as truncnorm"
            )
        if not np.isfinite(mean := law.mean()):
            raise InputError(f"{law.dist.name} has an infinite mean with these parameters")
        is_whole = isinstance(law.dist, stats.rv_discrete)
        values, chances, tail = _whole_values(law) if is_whole else _quantiles(law)
    # A heavy tail holds a real share of the mean; in a light one the difference is rounding.
    heavy = values[-1] * tail > 1e-10 * mean
    last = np.clip((mean - values @ chances) / tail, values[-1], highest) if heavy else values[-1]
    return np.append(values, last), np.append(chances, tail)


def _frozen(given: Any) -> Any:
    if isinstance(getattr(given, "dist", None), _FAMILIES):
        return given
    if isinstance(given, _FAMILIES) and not given.shapes:
        return given.freeze()
    if not isinstance(given, Mapping) or "name" not in given:
        raise InputError(
            'expected a scipy.stats name and parameters, such as {name = "expon", scale = 2}, '
            "a frozen scipy.stats distribution, or `values` and `probabilities`"
        )
    parameters = dict(given)
    name = str(parameters.pop("name"))
    families: dict[str, Any] = {k: v for k, v in vars(stats).items() if isinstance(v, _FAMILIES)}
    if name not in families:
        raise InputError(unknown("scipy.stats distribution", name, families))
    family = families[name]
    shapes = (family.shapes or "").replace(",", " ").split()
    keys = [*shapes, "loc", *["scale"] * isinstance(family, stats.rv_continuous)]
    for key in [*parameters, *shapes]:
        if key not in keys or key not in parameters:
            fault = "unknown parameter" if key in parameters else "missing"
            raise OptionError(f"{fault}; {name} takes {', '.join(keys)}", key)
    return family(**coerce(parameters, dict[str, float]))


def _quantiles(law: Any) -> tuple[Floats, Floats, float]:
    """The midpoint rule in s, where the log-odds of the quantile's level is `2 sinh s`."""
    reach = np.arcsinh(TAIL_LOG_ODDS / 2)
    midpoints = ((np.arange(ATOMS) + 0.5) / ATOMS * 2 - 1) * reach
    log_odds = 2 * np.sinh(midpoints)
    below, above = special.expit(log_odds), special.expit(-log_odds)
    values = np.concatenate([law.ppf(below[: ATOMS // 2]), law.isf(above[ATOMS // 2 :])])
    chances = np.cosh(midpoints) * below * above
    chances /= chances.sum()
    found = np.isfinite(values)
    if chances[~found].sum() > 1e-9:
        raise InputError(f"scipy cannot compute the quantiles of {law.dist.name}")
    return np.maximum(values[found], 0), chances[found], float(special.expit(-TAIL_LOG_ODDS))


def _whole_values(law: Any) -> tuple[Floats, Floats, float]:
    if hasattr(law.dist, "xk"):
        return law.dist.xk + law.support()[0] - law.dist.xk[0], law.dist.pk, 0.0
    first, count = law.ppf(1e-15), 64
    while True:
        values = first + np.arange(count)
        chances = law.pmf(values)
        tail = max(1 - chances.sum(), 0.0)
        if tail < 1e-13 or count >= MOST_WHOLE_VALUES:
            break
        count *= 4
    if not tail <= 1e-6:
        raise InputError(
            f"{law.dist.name} spreads over more than {MOST_WHOLE_VALUES:,} values; "
            "use a continuous distribution, or samples"
        )
    kept = np.flatnonzero(chances > 1e-20)
    return values[kept], chances[kept], tail
