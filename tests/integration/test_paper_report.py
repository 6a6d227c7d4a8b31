import json
from fractions import Fraction

import pytest
from browser import load_page

import depthwidth
from depthwidth.studies.paper import theorem5
from depthwidth.studies.paper.printed import ExactNetwork

TITLES = [*(f"Theorem {n}:" for n in range(1, 7)), "Corollary 1:", "Figure 1:", "Figure 2:", "L1"]
CORRECTED = "holds once corrected"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The trainings are cut short, so only the other sections' verdicts are known."""
    folder = tmp_path_factory.mktemp("paper")
    return depthwidth.reproduce("all", output=folder, quick=True, steps=100, seeds=1, workers=1)


def test_every_part_of_the_paper_has_a_picture_and_a_verdict(whole):
    sections = whole.sections.values()
    assert all(any(title in section.title for section in sections) for title in TITLES)
    assert all(one.statement and one.method and one.pictures and one.claims for one in sections)
    names = [picture.name for section in sections for picture in section.pictures]
    assert len(names) == len(set(names))
    saved = json.loads((whole.report.parent / "claims.json").read_text())
    assert (saved["schema"], saved["version"]) == ("depthwidth.reproduction", 1)
    assert [(one["name"], one["verdict"]) for one in saved["claims"]] == [
        (claim.name, claim.verdict) for claim in whole.claims
    ]


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("theorem2", [CORRECTED, "holds"]),
        ("theorem4", ["holds", CORRECTED]),
        ("theorem5", [CORRECTED, CORRECTED]),
        ("figure2", ["holds", CORRECTED]),
        ("theorem6", [CORRECTED, "asymptotic only"]),
        ("corollary1", [CORRECTED, "asymptotic only", "asymptotic only"]),
    ],
)
def test_the_verdicts_that_need_no_training(whole, name, verdicts):
    assert [claim.verdict for claim in whole.sections[name].claims] == verdicts


def test_the_ring_networks_pass_the_checker_and_fail_on_thinner_rings(whole):
    first, *_, last = (row for row in whole.sections["theorem2"].data["rings"] if "bound" in row)
    assert depthwidth.check(whole.report.parent / last["network"]).bound <= 0.02
    assert first["fixed_mse"] <= first["bound"] < 0.2 < last["fixed_interval"][0]


def test_the_report_loads_alone_and_says_that_it_is_reduced(whole, tmp_path):
    facts = load_page(whole.report, tmp_path)
    assert "reduced size" in facts["text"]
    assert all(f"{claim.name}: {claim.verdict}" in facts["text"] for claim in whole.claims)
    assert len(facts["pictures"]) == sum(len(one.pictures) for one in whole.sections.values())


def test_a_sound_network_in_the_printed_ones_place_changes_the_verdict(monkeypatch):
    sound = ExactNetwork.of(theorem5.multiplier(Fraction(4), Fraction(1, 1000)))
    monkeypatch.setattr(theorem5, "printed_network", lambda bits, reach: sound)
    assert depthwidth.reproduce("theorem5", quick=True).claims[0].verdict == "holds"
