"""Each feature through each interface, at three sizes, on data that nothing was tuned on."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks import data
from benchmarks.timing import heading, row, timed
from shortlist import ConformalClassifier, Explainer, rank
from shortlist.store.database import Database
from shortlist.web.site import Site
from shortlist.web.worker import work_off

# Rows of history, and cases. One case is asked of the usual history's model.
SIZES = {"one case": (4000, 1), "usual": (4000, 500), "ten times": (40_000, 5000)}


def library(history, cases, target, folder):
    X, y, new = history.drop(columns=target), history[target], cases.drop(columns=target)
    model, clf = (
        HistGradientBoostingClassifier(),
        ConformalClassifier(HistGradientBoostingClassifier(), positive=y.max()),
    )
    return {
        "the model's own fit": lambda: model.fit(X, y),
        "`fit`": lambda: clf.fit(X, y),
        "the model's own prediction": lambda: model.predict_proba(new),
        "`rank`": lambda: rank(clf, new),
        "explain probability": lambda: Explainer(clf).explain(new),
    }


def command_line(history, cases, target, folder):
    def command(*arguments):
        whole = [sys.executable, "-m", "shortlist", *arguments]
        return lambda: subprocess.run(whole, cwd=folder, check=True, capture_output=True)

    roles = "history.csv", "--target", target, "--positive", str(history[target].max())
    return {
        "`fit --model hgb`": command("fit", *roles, "--model=hgb", "-o", "model"),
        "`rank` to HTML": command("rank", "model", "cases.csv", "-o", "list.html"),
        "`rank` to CSV, with reasons": command("rank", "model", "cases.csv", "-o", "list.csv"),
        "`explain`": command("explain", "model", "cases.csv", "-o", "why.parquet"),
        "`evaluate --model hgb`": command("evaluate", *roles, "--model=hgb", "-o", "e.html"),
        "`compare`": command("compare", *roles, "-o", "c.html"),
    }


def app(history, cases, target, folder):
    site = Site(Database(folder / "shortlist.db"))
    past, new = (
        site.library.add(f"{it}.csv", it, (folder / f"{it}.csv").read_bytes())
        for it in ("history", "cases")
    )

    def job(kind, **arguments):
        site.jobs.add(kind, **arguments)
        work_off(site)
        assert site.jobs.latest()[0].state == "done"

    roles = {"target": target, "positive": str(history[target].max())}
    return {
        "read": lambda: job("read", file=past),
        "fit": lambda: job("fit", file=past, roles=roles, model="hgb", cases=None),
        "publish all": lambda: job("publish", file=new, model=1, name="", blind=False, rules={}),
    }


def run():
    table, target = (
        data.table("electricity").sample(frac=1, random_state=0),
        data.entry("electricity").target,
    )
    seconds = defaultdict(list)
    for rows, count in SIZES.values():
        history, cases = table[:rows], table[-count:]
        with tempfile.TemporaryDirectory() as name:
            history.to_csv((folder := Path(name)) / "history.csv", index=False)
            cases.to_csv(folder / "cases.csv", index=False)
            for interface in (library, command_line, app):
                for title, work in interface(history, cases, target, folder).items():
                    if count == 1 and title.startswith(("`evaluate", "`compare")):
                        seconds[interface, title].append("")
                        continue
                    if count == 1:
                        work()  # compiles
                    seconds[interface, title].append(f"{timed(work)[0]:.3g}")
    heading("Seconds, on electricity", "through", "work", *SIZES)
    for (interface, title), each in seconds.items():
        row(interface.__name__.replace("_", " "), title, *each)
