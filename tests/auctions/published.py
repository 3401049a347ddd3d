"""Auctions from the shared folder, with their known answers."""

import hashlib
import json
import subprocess
import sys

import pytest

from finitum_auctions import Auction

FAMILIES = ("ties", "setaside", "regions", "bands", "blocks")


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def worked_examples(shared):
    for example in json_lines(shared / "data/auctions/worked_examples.jsonl"):
        empty = dict.fromkeys(example["supply"], 0)
        bids = [{"bidder": b, "price": p, **empty, **units} for b, p, units in example["bids"]]
        yield Auction(bids=bids, supply=example["supply"]), example


def generated(shared, family, seed, folder):
    """Write a real-size auction; return its config and its known answer."""
    command = [sys.executable, shared / "tools/make_auction.py", family, str(seed), folder]
    subprocess.run(command, check=True)
    lines = json_lines(shared / "data/auctions/generated_answers.jsonl")
    (known,) = [line for line in lines if (line["family"], line["seed"]) == (family, seed)]
    digest = hashlib.sha256((folder / "bids.csv").read_bytes()).hexdigest()
    if not digest.startswith(known["bids_sha256"]):
        pytest.skip("this NumPy draws another auction")
    return folder / "run.toml", known
