"""The numbers by which kernels tell the built-in bandits apart."""

CUCB_ORDERED, CUCB_GENERAL, CUCB, KL_UCB, THOMPSON = range(5)
