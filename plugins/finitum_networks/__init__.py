"""Block-model tests, hypergraph beta-models and network time series."""
