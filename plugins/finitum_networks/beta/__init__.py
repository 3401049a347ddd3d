"""Hypergraph beta-models and studies of their designs."""
