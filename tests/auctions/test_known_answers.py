"""Published and independently solved auctions."""

from fractions import Fraction

import pytest

import finitum
from finitum_auctions import Auction

from .published import FAMILIES, generated, worked_examples


def test_worked_examples(shared):
    for auction, example in worked_examples(shared):
        answer = finitum.solve(auction).answer
        assert Fraction(answer["value"][0]) == Fraction(example["value"])
        found = {
            w["bidder"]: (Fraction(w["vickrey"]), Fraction(w["core"])) for w in answer["winners"]
        }
        assert found in [
            {
                winner: (Fraction(vickrey), Fraction(core))
                for winner, vickrey, core in zip(a["winners"], a["vcg"], a["core"], strict=True)
            }
            for a in example["answers"]
        ]


@pytest.mark.parametrize(
    ("file", "value"),
    [
        ("cats/0000.txt", "1787.8971"),
        ("sats/MRVM_xorq.json", "4825020097.0159"),
        ("sats/SRVM_xorq.json", "4385.6847"),
        ("sats/MRVM_cats.txt", "5777339907.3551"),
    ],
)
def test_public_files(shared, file, value):
    auction = Auction(bids=shared / "data/auctions" / file)
    assert finitum.solve(auction, "branch-and-bound").answer["value"] == [value]


@pytest.mark.parametrize("family", FAMILIES)
def test_real_size_auctions(shared, tmp_path, family):
    config, known = generated(shared, family, 1, tmp_path)
    answer = finitum.run(config).answer
    winners = {winner["bidder"]: winner for winner in answer["winners"]}
    assert list(map(int, answer["value"])) == known["value"]
    assert {name: winner["row"] for name, winner in winners.items()} == known["rows"]
    for name, winner in winners.items():
        assert int(winner["vickrey"]) == known["vickrey"][name]
        assert abs(Fraction(winner["core"]) - Fraction(known["core"][name])) <= 1
