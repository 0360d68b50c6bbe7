"""What a reader should know first: a few plain sentences, each with its next step."""

from evenhand.report.facts import Facts
from evenhand.report.findings import audit, compare, fit, scale
from evenhand.report.findings.finding import Finding

MOST = 5
_BY_KIND = {"audit": audit.find, "compare": compare.find, "fit": fit.find, "scale": scale.find}


def find(facts: Facts) -> list[Finding]:
    """The most serious first."""
    ranked = sorted(_BY_KIND[facts.kind](facts), key=lambda pair: -pair[0])
    return [finding for _, finding in ranked[:MOST]]
