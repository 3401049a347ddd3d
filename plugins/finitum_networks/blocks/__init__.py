"""Goodness-of-fit tests for block models."""

from finitum import Sampler, hookimpl
from finitum_networks.sampling import Direct, Mcmc


@hookimpl
def finitum_samplers() -> list[type[Sampler]]:
    return [Direct, Mcmc]
