"""Auctions on any general integer-programming back end."""
