"""Network models: block-model tests, beta-models and network series."""

from finitum_networks.beta import BetaModel, DesignStudy
from finitum_networks.blocks import BlockTest
from finitum_networks.series import NetworkSeries

__all__ = ["BetaModel", "BlockTest", "DesignStudy", "NetworkSeries"]
