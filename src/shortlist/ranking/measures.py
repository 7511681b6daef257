"""What a list can be ordered by: the ten measures of table 5.1 in Bakker's thesis (2020).

Each is a function of probability, confidence and credibility. Importing this loads nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Measure(NamedTuple):
    words: str
    of: Callable[[Any, Any, Any], Any]


MEASURES = {
    "probability": Measure("probability", lambda p, conf, cred: p),
    "confidence": Measure("confidence", lambda p, conf, cred: conf),
    "credibility": Measure("credibility", lambda p, conf, cred: cred),
    "probability_x_confidence": Measure("probability × confidence", lambda p, conf, cred: p * conf),
    "probability_x_credibility": Measure(
        "probability × credibility", lambda p, conf, cred: p * cred
    ),
    "product": Measure(
        "probability × confidence × credibility", lambda p, conf, cred: p * conf * cred
    ),
    "probability_x_sum": Measure(
        "probability × (confidence + credibility)", lambda p, conf, cred: p * (conf + cred)
    ),
    "probability_x_squared_sum": Measure(
        "probability × (confidence² + credibility)", lambda p, conf, cred: p * (conf**2 + cred)
    ),
    "gap": Measure("credibility − (1 − confidence)", lambda p, conf, cred: cred - (1 - conf)),
    "probability_x_gap": Measure(
        "probability × (credibility − (1 − confidence))",
        lambda p, conf, cred: p * (cred - (1 - conf)),
    ),
}


def measure(name: str, cases: Any) -> Any:
    """`cases` has the three columns."""
    return MEASURES[name].of(cases["probability"], cases["confidence"], cases["credibility"])
