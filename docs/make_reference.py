"""Writes reference.md from the code: `python docs/make_reference.py`."""

import inspect
import re
from pathlib import Path

import typer

import shortlist
from shortlist.cli.app import app

# Methods by which the package's own parts work together.
INTERNAL = {"adopt", "align", "check_calibrated", "choose", "fit_split", "held_out", "in_question"}
INTERNAL |= {"judge", "memory", "predictions", "recall", "warn_if_pooled", "weights"}


def signature(name, thing):
    parameters = inspect.signature(thing).parameters.values()
    plain = [it.replace(annotation=it.empty) for it in parameters if it.name != "self"]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def library():
    for name in shortlist.__all__:
        thing = getattr(shortlist, name)
        if inspect.ismodule(thing) or name.startswith("Shortlist"):
            continue
        words = inspect.cleandoc(thing.__doc__)
        yield f"### {name}\n\n```text\n{signature(name, thing)}\n\n{words}\n```\n"
        for method, code in inspect.getmembers(thing, inspect.isfunction):
            if (
                method[0] != "_"
                and method not in INTERNAL
                and code.__module__.startswith("shortlist")
            ):
                words = " ".join((inspect.getdoc(code) or "").partition("\n\n")[0].split())
                yield f"- `{signature(method, code)}` {words}".rstrip()
        yield ""


def commands(group, path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
            continue
        yield f"### {path} {name}\n\n{command.help}\n\n| | | default |\n| --- | --- | --- |"
        for it in command.params:
            label = ", ".join(it.opts) if it.opts[0].startswith("-") else it.name.upper()
            default = (
                "required"
                if it.required
                else ""
                if it.default is None or it.default is False
                else f"`{it.default}`"
            )
            yield f"| `{label}` | {it.help or ''} | {default} |"
        yield ""


def reference():
    parts = [
        "# Reference\n\nMade from the code by `docs/make_reference.py`.\n\n## Library\n",
        *library(),
    ]
    parts += ["## Commands\n", *commands(typer.main.get_command(app), "shortlist")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts))


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
