"""The dynamic programs of the thesis, and the Lagrangian relaxation."""
