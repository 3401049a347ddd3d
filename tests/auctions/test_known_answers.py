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
        ("cats/easy0000.txt", "4514.844"),
        ("cats/hard0000.txt", "8418.8562"),
        ("cats/fasterccg.txt", "30"),
        ("cats/day2007example.txt", "60"),
        ("cats/CsvGsvmTestFile.csv", "584.0670742"),
        ("cats/arbitrary_40.txt", "4046.0122"),
        ("cats/regions_100.txt", "9401.7022"),
        ("cats/paths_100.txt", "36.7298429"),
        ("mmkp/I01", "173"),
        ("mmkp/I02", "364"),
        ("mmkp/I04", "3597"),
        ("mmkp/I06", "4799.3"),
        ("sats/MRVM_xorq.json", "4825020097.0159"),
        ("sats/SRVM_xorq.json", "4385.6847"),
        ("sats/MRVM_cats.txt", "5777339907.3551"),
    ],
)
def test_public_files(shared, file, value):
    auction = Auction(bids=shared / "data/auctions" / file)
    answer = finitum.solve(auction).answer
    assert (answer["value"], answer["guarantee"]) == ([value], "exact")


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
