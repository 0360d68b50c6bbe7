"""Each kind of page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
#: Text in a plot that is too small, sticks out of its plot, or covers other text.
FLAWS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")]
        .map(t => [t.textContent, t.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)
            > 0.4 * Math.min(a.height, b.height);
    return texts.filter(([, box], i) => box.height < 10 || box.left < frame.left - 2
        || box.right > frame.right + 2 || box.bottom > frame.bottom + 2
        || texts.slice(0, i).some(([, other]) => overlap(box, other))).map(([text]) => text);
})"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def phone(browser):
    return browser.new_page(viewport={"width": 390, "height": 800})


def test_a_page_is_whole_and_legible_on_a_phone(phone, saved, sample):
    address, errors, requests = (saved(sample) / "report.html").as_uri(), [], []
    phone.on("console", lambda message: errors.append(message.text))
    phone.on("request", lambda request: requests.append(request.url))
    phone.goto(address)
    phone.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert (errors, requests) == ([], [address])
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    assert phone.locator("script").count() == 0
    assert phone.locator("figure[role=img][aria-label] svg").count() > 0
    assert phone.evaluate(FLAWS) == []
    tables = phone.locator("table").count()
    assert phone.locator("[role=region][tabindex='0'][aria-label] > table").count() == tables
    ids = phone.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(ids) == len(set(ids))
    assert set(phone.evaluate("[...document.links].map(a => a.hash.slice(1))")) <= set(ids)


def test_folded_tables_open_by_keyboard_and_in_print(browser, saved):
    page = browser.new_page(viewport={"width": 690, "height": 800})
    page.goto((saved("audit") / "report.html").as_uri())
    first, last = page.locator("details").first, page.locator("details").last
    first.locator("summary").press("Enter")
    assert first.locator("table").is_visible()
    folded = last.bounding_box()["height"]
    page.emulate_media(media="print")
    assert last.bounding_box()["height"] > 2 * folded
    assert page.evaluate("document.documentElement.scrollWidth") <= 690


def test_a_notebook_keeps_its_own_styles(phone, reports, tmp_path):
    styles = []
    for output in ("", reports("eight")._repr_html_()):
        (tmp_path / "notebook.html").write_text(
            f"<meta charset=utf-8><h1>Mine</h1>{output}", "utf-8"
        )
        phone.goto((tmp_path / "notebook.html").as_uri())
        styles.append(phone.locator("h1").evaluate("e => getComputedStyle(e).font"))
    assert styles[0] == styles[1]
    assert phone.frame_locator("iframe").locator("h1").inner_text().startswith("Audit of")
