"""Data to try Shortlist on."""

from shortlist.workflow.fleet.simulate import Fleet, make_fleet

__all__ = ["Fleet", "make_fleet"]
