"""An analyst's files, and the work that starts from one."""

import io
import re
from dataclasses import asdict
from typing import IO, Any

from flask import (
    Blueprint,
    Response,
    current_app,
    flash,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from werkzeug.utils import secure_filename

from shortlist.errors import ShortlistError
from shortlist.language import N_, _
from shortlist.store.database import now
from shortlist.store.jobs import UNFINISHED
from shortlist.tables.formats import WORKBOOKS
from shortlist.tables.sheet import Settings
from shortlist.web import forms
from shortlist.web.access import allow
from shortlist.web.publishing import MOST_CASES
from shortlist.web.site import site
from shortlist.workflow.builtin import NAMES

routes = Blueprint("data", __name__)
KINDS = {
    "log": N_("Log of visits"),
    "history": N_("History with outcomes"),
    "cases": N_("New cases"),
    "descriptions": N_("Column descriptions"),
    "ids": N_("Register or list of ids"),
}
JOBS = {
    "read": N_("Read a file"),
    "prepare": N_("Prepare a log"),
    "fit": N_("Fit a model"),
    "compare": N_("Compare models"),
    "evaluate": N_("Evaluate"),
    "publish": N_("Publish a list"),
    "refit": N_("Refit on the outcomes"),
    "recalibrate": N_("Recalibrate"),
}
# The library's messages name options of the command line. These are their fields here.
LABELS = {
    "target": N_("Outcome"),
    "positive": N_("The outcome that is a hit"),
    "id": N_("Id of a case"),
    "group": N_("Ship, firm or place"),
    "time": N_("Date"),
    "drop": N_("Columns to leave out"),
    "cases": N_("New cases"),
    "model": N_("Model"),
    "capacity": N_("Visits per period"),
    "baseline": N_("Your present score"),
    "as-of": N_("Day to plan for"),
    "owner": N_("Owner"),
    "known": N_("Known before a visit"),
    "where": N_("Count only these rows"),
    "register": N_("Register of all places"),
    "top": N_("Length of the list"),
    "random-share": N_("Per cent drawn at random"),
    "keep": N_("Columns to show"),
    "not-within": N_("Not if visited within (days)"),
    "exclude": N_("Leave out"),
    "must": N_("Must be visited"),
    "severity": N_("Weigh by"),
    "quota-per": N_("Quota per"),
    "quota": N_("Cases for each"),
    "decimal": N_("Decimal mark"),
    "date-order": N_("Order in dates"),
    "sheet": N_("Sheet"),
}
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", *WORKBOOKS)
# A report's scripts run, but as a stranger: without cookies, and with nowhere to connect to.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; img-src data: blob:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
)


@routes.app_context_processor
def _words() -> dict[str, Any]:
    return {"labels": LABELS}


@routes.app_template_filter()
def with_labels(message: str) -> str:
    return re.sub(
        r"--([a-z-]+)", lambda it: f"“{_(LABELS[it[1]])}”" if it[1] in LABELS else it[0], message
    )


def too_large_words(limit: int) -> str:
    return _(
        "This is larger than %d MB. Save it as Parquet or gzip it, or raise the server's limit."
    ) % (limit >> 20)


@routes.get("/data")
@allow("analyst")
def page() -> str:
    limit = current_app.config["LARGEST_UPLOAD"]
    return render_template(
        "data.html",
        files=site.library.files(*KINDS),
        reports=site.library.files("report"),
        jobs=site.jobs.latest(),
        kinds=KINDS,
        job_words=JOBS,
        suffixes=SUFFIXES,
        limit=limit,
        too_large=too_large_words(limit),
    )


@routes.get("/data/progress")
@allow("analyst")
def progress() -> dict[str, Any]:
    jobs = site.jobs
    unfinished = [job.id for job in jobs.latest() if job.state in UNFINISHED]
    return {"unfinished": unfinished, "step": jobs.step, "share": jobs.share}


@routes.post("/data")
@allow("analyst", uploads=True)
def upload() -> Any:
    kind, file = forms.choice("kind", KINDS), request.files.get("file")
    stem, dot, suffix = ((file and file.filename) or "").rpartition(".")
    if file is None or dot + suffix.lower() not in SUFFIXES:
        raise ShortlistError(_("Choose a table: a CSV, Excel or Parquet file."))
    name = f"{secure_filename(stem)[:100] or kind}.{suffix.lower()}"
    number = site.library.add(name, kind, file.read(), settings=_settings())
    return started("read", file=number)


def _settings() -> dict[str, Any]:
    return asdict(
        Settings(*(forms.text(name) or None for name in ("decimal", "date-order", "sheet")))
    )


def started(kind: str, **arguments: Any) -> Any:
    site.jobs.add(kind, **arguments)
    return redirect(url_for("data.page"))


@routes.get("/data/<int:number>")
@allow("analyst")
def file(number: int) -> str:
    found, model = _file(number, *KINDS), site.library.model()
    return render_template(
        "file.html",
        file=found,
        kinds=KINDS,
        others={
            kind: [(it.id, it.name) for it in site.library.files(kind)] for kind in ("cases", "ids")
        },
        names=NAMES,
        model=model,
        summary=model and site.fitted(model.id).summary,
        earlier=site.database.setting("publishing", {}),
        today=f"{now():%Y-%m-%d}",
        most=MOST_CASES,
    )


def _file(number: int, *kinds: str) -> Any:
    found = site.library.file(number)
    return forms.found(found if found and found.kind in kinds else None)


def _other(name: str, kind: str) -> int | None:
    return None if (number := forms.number(name)) is None else int(_file(number, kind).id)


@routes.post("/data/<int:number>/read")
@allow("analyst")
def read(number: int) -> Any:
    site.library.describe(_file(number, *KINDS).id, settings=_settings())
    return started("read", file=number)


@routes.post("/data/<int:number>/prepare")
@allow("analyst")
def prepare(number: int) -> Any:
    return started(
        "prepare",
        file=_file(number, "log").id,
        register=_other("register", "ids"),
        **{name: forms.text(name) for name in ("group", "time", "target")},
        as_of=forms.text("as-of") or None,
        owner=forms.text("owner") or None,
        known=forms.texts("known"),
        where=forms.texts("where"),
    )


@routes.post("/data/<int:number>/learn")
@allow("analyst")
def learn(number: int) -> Any:
    kind = forms.choice("job", ("fit", "compare", "evaluate"))
    roles: dict[str, Any] = {
        name: forms.text(name) or None for name in ("positive", "id", "group", "time")
    }
    columns = _file(number, "history").about.get("columns", ())
    roles |= {"target": forms.choice("target", columns), "drop": forms.texts("drop")}
    site.library.describe(number, roles=roles)
    # Only a built-in name: anything else would be taken for the path of a file.
    more: dict[str, Any] = (
        {} if kind == "compare" else {"model": forms.choice("model", ("", *NAMES)) or None}
    )
    if kind == "fit":
        more["cases"] = _other("cases", "cases")
    elif kind == "evaluate":
        more |= {
            "capacity": forms.number("capacity", 1),
            "baseline": forms.text("baseline") or None,
        }
    return started(kind, file=number, roles=roles, **more)


@routes.post("/data/<int:number>/publish")
@allow("analyst")
def publish(number: int) -> Any:
    found, share, quota = (
        _file(number, "cases"),
        forms.number("random-share", 0, 100),
        forms.texts("quota"),
    )
    rules = {
        "random_share": (10 if share is None else share) / 100,
        "not_within": forms.number("not-within"),
        "exclude": _other("exclude", "ids"),
        "must": _other("must", "ids"),
        "severity": forms.text("severity") or None,
        "quota_per": forms.text("quota-per") or None,
        "quota": [part for each in quota for part in each.split(";") if part.strip()] or (),
    }
    choices = {"id_column": forms.text("id") or None, "keep": forms.texts("keep")}
    choices["top"] = forms.number("top", 1, MOST_CASES)  # type: ignore[assignment]
    if choices["top"] is None and not quota:
        raise ShortlistError(_("Give the length of the list, or quotas."))
    site.database.set("publishing", choices)
    name, blind = forms.text("name")[:80] or found.name, bool(forms.text("blind"))
    return started(
        "publish",
        file=number,
        model=site.in_use().id,
        name=name,
        blind=blind,
        rules=rules,
        **choices,
    )


@routes.post("/data/<int:number>/remove")
@allow("analyst")
def remove(number: int) -> Any:
    site.library.remove(_file(number, "report", *KINDS).id)
    flash(_("The file is removed."))
    return redirect(url_for(".page"))


@routes.get("/files/<int:number>")
@allow("analyst")
def download(number: int) -> Any:
    found = forms.found(site.library.file(number))
    return sent(io.BytesIO(site.library.content(number)), found.name, found.kind == "report")


def sent(content: IO[bytes], name: str, is_report: bool = False) -> Response:
    kind = "text/html" if is_report else "application/octet-stream"
    response = send_file(content, kind, as_attachment=not is_report, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    if is_report:
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response
