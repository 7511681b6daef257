"""`shortlist compare`, and its page in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
import simulated
from playwright.sync_api import expect

from shortlist import compare, load_model
from shortlist.comparison import page as pages

ROLES = ["--target=found", "--id=id", "--drop=firm", "--drop=date"]
HOSTILE = "</script><img src=x onerror=window.ran=1>'\""
OVERLAPS = """(place) => {
  const boxes = [...document.querySelectorAll(`${place} svg text`)]
    .filter((text) => text.textContent && getComputedStyle(text).opacity != 0)
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const hits = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  return boxes.flatMap(([one, a], at) =>
    boxes.slice(at + 1).filter(([, b]) => hits(a, b)).map(([other]) => [one, other]));
}"""


def settled(page):
    page.wait_for_function("document.body.dataset.shown === location.hash")
    return page


def point(page, label):
    """The middle of a mark, which another may cover."""
    mark = page.get_by_label(label).first
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def predicted(tmp_path, files):
    history, random = files[0], np.random.default_rng(0)
    noise = random.random((3, 600))
    table = pd.DataFrame({"id": history.id})
    for name, own, wrong in zip(("first", "second", HOSTILE), noise, (0.2, 0.2, 0.4), strict=True):
        table[name] = (
            np.where(own < wrong, 1 - history.found, history.found) * 0.6 + own / 3
        ).round(3)
    history.assign(port=history.port.replace("east", "=SUM(A1)")).to_csv(
        tmp_path / "history.csv", index=False
    )
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "predictions.csv", index=False)
    return table.set_index("id"), history.set_index("id").found


def test_from_the_matrix_to_the_cases_and_back(shortlist, predicted, open_page, tmp_path):
    (scores, truth), run = (
        predicted,
        ["compare", "history.csv", *ROLES, "--predictions=predictions.csv"],
    )
    assert shortlist(*run, "--margin=0.1", "-o", "list.html").error is None
    labels, page = scores > 0.5, settled(open_page())
    apart = (labels["second"] != labels["first"]).mean()
    gap = abs((labels["second"] == truth).mean() - (labels["first"] == truth).mean())
    expect(page.locator("#looks tbody tr")).to_have_count(0)

    page.mouse.move(*point(page, "second and first"))
    reading = f"first: {apart:.1%} predicted differently; accuracy differs by {100 * gap:.1f}"
    expect(page.locator("#matrix")).to_contain_text(reading)
    expect(page.locator("#matrix text[fill='#c81e1e']")).to_have_count(7)
    expect(page.locator("#matrix path[fill='#c81e1e']")).to_have_count(2)
    page.mouse.click(*point(page, "second and first"))
    expect(settled(page).locator("#pies-view h2")).to_have_text("second and first")

    here = labels["second"] & ~labels["first"] & (truth == 1)
    words = f"second says 1, first says 0; first wrong: {here.sum()}"
    page.get_by_label(words).dispatch_event("click")
    expect(settled(page).locator("#details-view h2").first).to_contain_text(
        f"{here.sum()} cases where second says 1"
    )
    expect(page.locator("#why")).to_be_hidden()
    page.get_by_role("button", name="second: probability").click()
    expect(settled(page).locator("#cases tbody td").first).to_have_text(
        re.compile("|".join(scores[here].nsmallest(1, "second", keep="all").index))
    )
    with page.expect_download() as download:
        page.get_by_text("Download as CSV").click()
    cases = pd.read_csv(download.value.path(), dtype={"case": str}).set_index("case")
    assert set(cases.index) == set(here.index[here])
    np.testing.assert_allclose(cases["first: probability"], scores["first"][cases.index])
    assert "'=SUM(A1)" in set(cases.port)

    link = page.url
    for view in ("details", "pies", "matrix"):
        page.go_back()
        expect(settled(page).locator(f"#{view}-view")).to_be_visible()
    page.goto(link)
    page.reload()
    expect(settled(page).locator("#cases th[aria-sort=ascending]")).to_have_text(
        "second: probability"
    )
    assert page.evaluate("window.ran") is None


def test_the_keyboard_and_the_settings(shortlist, predicted, open_page):
    shortlist(
        "compare",
        "history.csv",
        *ROLES,
        "--predictions=predictions.csv",
        "--top=50",
        "-o",
        "list.html",
    )
    (scores, truth), page = predicted, settled(open_page())
    page.get_by_label("Compare").first.select_option("1")
    precision = truth[scores["first"].nlargest(50).index].mean()
    expect(settled(page).locator("#matrix")).to_contain_text("Precision@50")
    expect(page.locator("#matrix")).to_contain_text(f"{precision:.3f}")
    page.locator("select[name=order]").select_option("name")
    settled(page).locator("#matrix").focus()
    for key in ("ArrowDown", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(settled(page).locator("#pies-view h2")).to_have_text(f"first and {HOSTILE}")
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    count = ((scores["first"] <= 0.5) & (scores[HOSTILE] > 0.5)).sum()
    expect(settled(page).locator("#sectors a").first).to_have_text(f"all: {count}")
    page.keyboard.press("Escape")
    expect(settled(page).locator("#pies")).to_be_focused()
    assert page.evaluate("window.ran") is None


def test_built_in_models_are_explained_and_can_be_fitted_by_name(shortlist, fit, files, open_page):
    history = simulated.history(2000)
    history.assign(older=history.age + history.visits).to_csv("history.csv", index=False)
    options = [
        "--model=lr",
        "--model=HGB",
        "--correlation=0.8",
        "--explain-seconds=1",
        "--margin=0.1",
    ]
    said = shortlist("compare", "history.csv", *ROLES, *options, "-o", "list.html").out
    assert "learned from 1,200 rows and are calibrated on 400" in said
    page = settled(open_page())
    page.locator("#looks a").first.click()
    page.goto(page.url.partition("#")[0] + "#a=lr08&b=hgb&cell=3")
    expect(settled(page).locator("#mean svg")).to_contain_text("age")
    expect(page.locator("#confidence canvas")).to_be_visible()
    expect(page.locator("#rule")).to_contain_text("of these cases")
    other = page.locator("#cases tbody a").nth(1)
    other.click()
    expect(settled(page).locator("#one h3")).to_have_text(f"Case {other.inner_text()}")
    assert fit("--model=lr08").error is None
    assert load_model("model").summary.left_out["older"] == "correlated with another"


@pytest.mark.parametrize(("models", "classes"), [(2, 2), (30, 12)])
def test_no_labels_overlap(tmp_path, open_page, models, classes):
    codes = np.random.default_rng(0).integers(classes, size=(models + 1, 500))
    names = np.array([f"a rather long class {at}" for at in range(classes)])
    given = {f"gradient boosting, depth {at}": names[each] for at, each in enumerate(codes[1:])}
    compare(given, None, names[codes[0]]).save(tmp_path / "list.html")
    page = settled(open_page())
    for side in ("left", "right"):
        page.locator("select[name=labels]").select_option(side)
        assert settled(page).evaluate(OVERLAPS, "#matrix") == []
    page.mouse.click(*point(page, "gradient boosting, depth 1 and gradient boosting, depth 0"))
    assert settled(page).evaluate(OVERLAPS, "#pies") == []


def test_a_large_page_counts_all_and_says_that_it_shows_a_sample(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BYTES", 50_000)
    X, y = simulated.numbers(50_000, classes=3)
    found = compare({"a": y, "b": np.roll(y, 1), "c": np.roll(y, 2)}, X, y)
    found.save(tmp_path / "list.html")
    page = settled(open_page())
    page.goto(page.url + "#a=b&b=c&cell=5&sector=3")
    expected = found.pair("b", "c").frame().both_wrong[5]
    expect(settled(page).locator("#details-view h2").first).to_contain_text(f"{expected:,} cases")
    expect(page.locator("#sample-words")).to_contain_text("sample of 1,250 of the 50,000 cases")


def test_merging_and_bad_files(shortlist, predicted, files):
    history = files[0].assign(found=files[0].found + files[0].visits.clip(0, 1) * 2)
    history.to_csv("four.csv", index=False)
    run = ["compare", "four.csv", *ROLES, "--model=nb", "--model=lr", "-o", "a.svg"]
    assert shortlist(*run, "--merge=low=0,1").error is None
    assert "group=class,class" in shortlist(*run, "--merge=low").error
    assert "names '7'" in shortlist(*run, "--merge=low=0,7").error
    history[["found"]].assign(a=history.found, b=history.found % 2).to_csv("own.csv", index=False)
    said = shortlist(
        "compare",
        "--target=found",
        "--predictions=own.csv",
        "--merge=odd=1,3",
        "--merge=even=0,2",
        "-o",
        "a.png",
    ).out
    assert said.count("1.000") == 2
    for change, cause in [
        (lambda table: table[1:].drop(columns="id"), "has 599 rows and history.csv has 600"),
        (
            lambda table: table.assign(first="maybe"),
            "Column 'first' of bad.csv has 'maybe' on line 2",
        ),
        (lambda table: table.assign(id=table.id + "x"), "not in history.csv"),
        (lambda table: table[["id", "first"]], "1 column of predictions"),
    ]:
        change(predicted[0].reset_index()).to_csv("bad.csv", index=False)
        assert (
            cause
            in shortlist(
                "compare", "history.csv", *ROLES, "--predictions=bad.csv", "-o", "a.html"
            ).error
        )
