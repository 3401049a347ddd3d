"""Exact tests of block models."""
