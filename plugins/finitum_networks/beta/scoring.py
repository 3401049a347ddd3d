"""A check of a beta-model's answer against its data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from finitum import Answer, CheckError, Score
from finitum_networks.beta.groups import Groups
from finitum_networks.binomial.design import Observations
from finitum_networks.binomial.integers import signs_under


def score_answer(groups: Groups, answer: Answer) -> Score:
    """Recompute the likelihood of finite estimates, and test the certificates in integers."""
    data = Observations(groups.matrix, groups.successes, groups.trials - groups.successes)
    value = answer["log_likelihood"]
    estimates = [answer["beta"][item]["estimate"] for item in groups.items]
    if all(isinstance(estimate, int | float) for estimate in estimates):
        if not answer.get("ridge") and not answer["unique"]:
            raise CheckError("every estimate is a number, although the estimate is not unique")
        actual = data.log_likelihood(groups.matrix @ np.array(estimates, np.float64))
        if not math.isclose(actual, value, rel_tol=1e-8, abs_tol=1e-8):
            raise CheckError(f"the estimates have log-likelihood {actual}, not {value}")
    if answer.get("direction") or answer.get("null_space"):
        data = data.only(groups.trials > 0)
    if direction := answer.get("direction"):
        signs = signs_under(data.matrix, _vector(groups, direction))
        if not signs.any() or ((signs != 0) & (signs != data.signs)).any():
            raise CheckError("the direction does not separate the outcomes")
    for null in answer.get("null_space") or ():
        if signs_under(data.matrix, _vector(groups, null)).any():
            raise CheckError("a null vector changes the chance of a group")
    proven = {key: answer[key] for key in ("exists", "unique", "rank") if answer[key] is not None}
    return Score(value, dict(proven), len(groups.members), proven)


def _vector(groups: Groups, weights: Mapping[str, int]) -> Any:
    return np.array([weights.get(item, 0) for item in groups.items], object)
