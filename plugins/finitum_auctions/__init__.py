"""Combinatorial auctions: winners, tie-breaks and prices."""
