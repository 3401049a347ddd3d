"""From the user's files to a checked `BidBook`."""
