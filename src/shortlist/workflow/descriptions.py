"""The table that gives columns their words and units."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from shortlist.errors import ShortlistError, listing
from shortlist.tables.formats import open_sheet
from shortlist.tables.sheet import Settings, fold
from shortlist.tables.types import text_of

_WORDS = ("description", "meaning", "label")


def read_descriptions(path: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """[words, unit] for those of `names` that the table describes."""
    sheet = open_sheet(path, ["column", *_WORDS, "unit"], Settings())
    words = next(filter(sheet.find, _WORDS), _WORDS[0])
    headings = sheet.require(
        ["column", words], "give it the headers column, description and, optionally, unit"
    )
    unit = sheet.find("unit") or sheet.find("units")
    cells = sheet.cells[headings].assign(unit=sheet.cells[unit] if unit else "")
    rows = cells.apply(text_of).dropna(subset=headings[0]).fillna("").drop_duplicates()
    if (repeated := rows[headings[0]].duplicated()).any():
        raise ShortlistError(
            f"{sheet.name} describes {listing(rows[headings[0]][repeated])} more than once; "
            "keep one row for each column."
        )
    exact = {name: rest for name, *rest in rows.to_numpy().tolist()}
    folded = {fold(name): rest for name, rest in exact.items()}
    found = {name: rest for name in names if (rest := exact.get(name) or folded.get(fold(name)))}
    if not found:
        raise ShortlistError(
            f"{sheet.name} describes none of the model's columns; put their names under 'column'."
        )
    return found


def titles(descriptions: dict[str, list[str]]) -> dict[str, str]:
    """Each described column in words. Where several share their words, names tell them apart."""
    uses = Counter(words for words, _ in descriptions.values())
    return {
        name: words if uses[words] == 1 else f"{words} ({name})"
        for name, (words, _) in descriptions.items()
        if words
    }
