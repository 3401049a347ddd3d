"""True results verify, and false ones or damaged proofs do not."""

import copy
import hashlib
import json
import random
import subprocess
import sys
from fractions import Fraction

import pytest

import finitum
from finitum import CheckError
from finitum_auctions import Auction
from finitum_auctions.pricing import core
from finitum_auctions.proof.audit import verify
from finitum_auctions.proof.checker import Checker
from finitum_auctions.search import strategy

from .enumeration import auction_of, random_case
from .published import FAMILIES, generated, worked_examples
from .spectrum import spectrum, spectrum_options

BIDS = """bidder,price,draw,A,B
a,80,1,1,0
b,60,5,0,1
c,60,2,0,1
g,150,0,1,1
h,100,9,1,0
"""
LOCALS = "bidder,price,draw,A,B\na,81,0,1,0\nb,61,0,0,1\ng,100,0,1,1\n"
CONFIG = """[problem]
kind = "auction"
bids = "bids.csv"
supply = {A = 1, B = 1}
tie_breakers = ["draw"]
[solver]
proof = true
"""


def prove(auction):
    result = finitum.solve(auction, {"proof": True})
    return result.answer, json.loads(result.attachments["proof.json"])


def check(auction, answer, proof):
    return list(Checker(auction, 0, answer, proof).findings())


def check_random(seeds):
    findings = []
    for seed in seeds:
        auction = auction_of(random_case(seed))
        try:
            findings += check(auction, *prove(auction))
        except finitum.InputError:
            continue
    return findings


def test_random_small_auctions_verify():
    findings = check_random(range(1000))
    assert findings.count("No coalition can offer more than the core prices.") > 700
    assert findings.count("Another allocation ties on every level.") > 50
    assert findings.count("No allocation meets the supply and the limits.") > 10


def test_rounded_surpluses_and_searched_levels_verify(monkeypatch):
    monkeypatch.setattr(core, "FINEST_TOTAL", 1)
    monkeypatch.setattr(core, "LARGEST_TOTAL", 1)
    monkeypatch.setattr(strategy, "TIES_LISTED", 1)
    assert check_random(range(1000, 1300))


@pytest.mark.parametrize("pricing", ["none", "pay-as-bid", "vickrey", "core"])
def test_each_pricing_rule_verifies(pricing):
    auction = spectrum(1, pricing, price_step=1000)
    findings = check(auction, *prove(auction))
    assert ("Each Vickrey price is right." in findings) == (pricing in ("vickrey", "core"))


def test_totals_beyond_64_bits_verify():
    options = spectrum_options(2, bidders=5, bids=10)
    options["bids"]["price"] = options["bids"]["price"] * 10**13 + options["bids"]["draw"]
    auction = Auction(**options)
    assert check(auction, *prove(auction))


def test_an_unmet_aggregate_reserve_verifies():
    auction = Auction(**spectrum_options(1), aggregate_reserve=10**9)
    answer, proof = prove(auction)
    assert check(auction, answer, proof) == ["No allocation reaches the aggregate reserve."]
    with pytest.raises(CheckError, match="a sale may exist"):
        check(auction, answer | {"bound": str(int(answer["bound"]) - 1)}, proof)


def test_worked_examples_verify(shared):
    for auction, _ in worked_examples(shared):
        assert check(auction, *prove(auction))


@pytest.mark.parametrize("family", FAMILIES)
def test_real_size_auctions_verify(shared, tmp_path, family):
    config, _ = generated(shared, family, 2, tmp_path)
    finitum.run(config, overrides=["solver.proof=true"]).save(tmp_path / "out")
    assert len(verify(config, tmp_path / "out")) == 7


class Saved:
    """A run on disk whose files a test may alter."""

    def __init__(self, folder, bids):
        self.config, self.bids, self.out = folder / "run.toml", folder / "bids.csv", folder / "out"
        self.config.write_text(CONFIG)
        self.bids.write_text(bids)
        result = finitum.run(self.config)
        self.result, self.proof = result.to_dict(), json.loads(result.attachments["proof.json"])
        self.answer = self.result["answer"]
        self.out.mkdir()

    def swap_bids(self, bids):
        self.bids.write_text(bids)
        digest = hashlib.sha256(self.bids.read_bytes()).hexdigest()
        self.result["provenance"]["inputs"] = {"bids.csv": f"sha256:{digest}"}

    def verify(self):
        (self.out / "result.json").write_text(json.dumps(self.result))
        (self.out / "proof.json").write_text(json.dumps(self.proof))
        return verify(self.config, self.out)

    def fails(self, reason):
        with pytest.raises(CheckError, match=reason):
            self.verify()


def test_another_winner_fails(tmp_path):
    saved = Saved(tmp_path, BIDS)
    saved.answer["winners"][1].update(bidder="a", row=2)
    saved.fails("the winners differ")


def test_a_tie_break_loser_fails_even_with_a_matching_proof(tmp_path):
    saved = Saved(tmp_path, BIDS.replace("c,60,2", "c,60,6"))
    saved.swap_bids(BIDS.replace("c,60,2", "c,60,6").replace("b,60,5", "b,60,7"))
    saved.fails("the best on draw")


@pytest.mark.parametrize("column", ["vickrey", "core", "pays"])
@pytest.mark.parametrize("change", [-1, 1])
def test_a_price_changed_by_one_unit_fails(tmp_path, column, change):
    saved = Saved(tmp_path, LOCALS)
    winner = saved.answer["winners"][0]
    winner[column] = str(Fraction(winner[column]) + change)
    saved.fails("amount of 'a' is wrong")


@pytest.mark.parametrize(
    ("prices", "reason"),
    [((61, 41), "a cheaper point"), ((61, 39), "a point nearer"), ((59, 40), "in the core")],
)
def test_other_consistent_core_prices_fail(tmp_path, prices, reason):
    saved = Saved(tmp_path, LOCALS)
    for winner, price in zip(saved.answer["winners"], prices, strict=True):
        winner["core"] = winner["pays"] = str(price)
    saved.answer["revenue"] = str(sum(prices))
    saved.fails(reason)


def test_a_better_bid_fails_even_with_its_hash(tmp_path):
    saved = Saved(tmp_path, LOCALS)
    saved.bids.write_text(LOCALS + "g,200,0,1,0\n")
    saved.fails("not the file")
    saved.swap_bids(LOCALS + "g,200,0,1,0\n")
    saved.fails("the best on price|not one bid for each")


def test_a_hidden_tie_fails(tmp_path):
    saved = Saved(tmp_path, BIDS.replace("c,60,2", "c,60,5"))
    assert "Another allocation ties on every level." in saved.verify()
    saved.answer.update(tied=False, decided_at=1)
    saved.fails("the best on draw")


@pytest.fixture(scope="module")
def searched():
    auction = spectrum(4)
    return auction, *prove(auction)


def test_a_removed_branch_fails(searched):
    auction, answer, proof = searched
    steps = proof["core"]["tree"]["steps"]
    split = next(place for place, step in enumerate(steps) if step[0] in ("split", "pick"))
    for cut in (steps[:-1], [*steps[:split], ["close"]]):
        damaged = copy.deepcopy(proof)
        damaged["core"]["tree"]["steps"] = cut
        with pytest.raises(CheckError, match="in the core"):
            check(auction, answer, damaged)


@pytest.mark.parametrize(("factor", "reason"), [(9, "in the core"), (-1, "out of range")])
def test_a_changed_multiplier_fails(tmp_path, factor, reason):
    saved = Saved(tmp_path, LOCALS)
    (_, multipliers), close = saved.proof["core"]["tree"]["steps"]
    assert close == ["close"]
    multipliers[multipliers.index(max(multipliers))] *= factor
    saved.fails(reason)


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def test_damage_to_a_proof_never_passes_a_false_result_and_never_crashes(tmp_path):
    saved, rng = Saved(tmp_path, LOCALS), random.Random(0)
    saved.answer["winners"][0].update(core="59", pays="59")
    saved.answer["revenue"], sound = "99", saved.proof
    for _ in range(400):
        saved.proof = copy.deepcopy(sound)
        node, key = rng.choice(list(places(saved.proof)))
        node[key] = rng.choice([None, [], {}, "x", -1, 0, 1, 2, 1.5, True, 10**30, 10**400, [[1]]])
        saved.fails(None)


def test_the_command_needs_no_solver(tmp_path):
    saved = Saved(tmp_path, BIDS)
    saved.verify()
    blocked = "import sys; sys.modules.update(numba=None, highspy=None, pyscipopt=None, scipy=None)"
    program = f"{blocked}; from finitum.cli import main; main()"
    command = [sys.executable, "-c", program, "verify", saved.config, saved.out]
    passed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (passed.returncode, passed.stdout.splitlines()[-1]) == (0, "Verified.")
    (saved.out / "proof.json").write_text("[" * 100_000)
    failed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert failed.returncode == 1
    assert "damaged" in failed.stderr
    assert "Traceback" not in failed.stderr
