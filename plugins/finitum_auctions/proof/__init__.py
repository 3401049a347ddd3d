"""Proofs of a result: the solver writes one, and a separate checker replays it."""
