"""Fibers of fixed counts, their samplers, and valid p-values from any sampler."""

from finitum_networks.sampling.conditional import ConditionalTest, conditional_test, samples_for
from finitum_networks.sampling.fiber import CountFiber
from finitum_networks.sampling.samplers import Direct, Mcmc, draw

__all__ = [
    "ConditionalTest",
    "CountFiber",
    "Direct",
    "Mcmc",
    "conditional_test",
    "draw",
    "samples_for",
]
