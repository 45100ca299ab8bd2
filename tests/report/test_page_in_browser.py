import json

import numpy as np
import pandas as pd
import pytest

import peakwise as pw
from tests.plot.looking import blobs
from tests.report.browser import start_browser

NASTY = '</script><script>alert(1)</script><img src=x onerror="alert(2)">{{7*7}}$\\x$'
CUTS = "JSON.parse(document.querySelector('.recut script').textContent)"
# For the rows that are drawn last: what pointing at them says, and the colour under the pointer.
POINT_AT_ROWS = f"""(() => {{
  const cuts = {CUTS}, canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
  const {{data}} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return [...cuts.rows.keys()].slice(-150).map((at) => {{
    const [x, y] = [cuts.x[at] / cuts.grid, 1 - cuts.y[at] / cuts.grid];
    const place = {{clientX: box.left + x * box.width, clientY: box.top + y * box.height}};
    canvas.dispatchEvent(new PointerEvent("pointermove", place));
    const pixel = 4 * (Math.floor(y * canvas.height) * canvas.width + Math.floor(x * canvas.width));
    const color = `rgb(${{data.slice(pixel, pixel + 3).join(", ")}})`;
    return [document.querySelector(".pointed").textContent, color];
  }});
}})()"""
LEGEND = (
    "[...document.querySelectorAll('.legend li')].map(li => [li.textContent, li.firstChild.style.background])"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def test_the_slider_shows_the_models_cuts(browser, tmp_path) -> None:
    X = np.vstack([blobs(7000)[0], np.random.default_rng(0).uniform(-20, 30, (900, 2))])
    model = pw.DensityPeaks().fit(X)
    assert model.noise_share_ > 0.05
    pw.write_report(model, X, page := tmp_path / "page.html")
    browser.open(page)
    heading = "document.querySelector('output').textContent"
    assert browser.evaluate(heading) == "3 clusters · as fitted · stable"
    rows = np.array(browser.evaluate(CUTS)["rows"][-150:])

    browser.evaluate("document.querySelector('input').focus()")
    browser.press("Home", 36)
    for count in range(1, 7):
        labels = model.cut(n_clusters=count)
        names = [f"Cluster {label}" if label >= 0 else "Noise" for label in labels[rows]]
        said, painted = np.transpose(browser.evaluate(POINT_AT_ROWS))
        texts, colors = np.transpose(browser.evaluate(LEGEND))
        assert browser.evaluate(heading).startswith(f"{count} cluster")
        assert said.tolist() == names
        sizes = [f"{label}: {np.sum(labels == label):,} rows" for label in range(count)]
        assert texts.tolist() == [*sizes, f"noise: {np.sum(labels < 0):,} rows"]
        assert len(set(colors)) == count + 1
        # Where clusters touch, a row may lie under another.
        assert np.mean(painted == colors[labels[rows]]) > 0.9
        browser.press("ArrowRight", 39)
    assert browser.requests() == [page.as_uri()]
    # Reading the canvas back, as only this test does, draws a hint.
    assert [each for each in browser.complaints() if "willReadFrequently" not in json.dumps(each)] == []


def test_users_text_stays_text_and_fits_a_phone(browser, tmp_path) -> None:
    X, labels = blobs(300)
    frame = pd.DataFrame(
        {NASTY: X[:, 0], "名前" * 99: X[:, 1], "<b>": np.array([NASTY, "&amp;", "c"])[labels]}
    )
    model = pw.DensityPeaks().fit(frame.iloc[:, :2])
    pw.write_report(model, frame, page := tmp_path / "page.html", title=NASTY)
    browser.open(page, width=360)

    assert browser.evaluate("[document.title, document.querySelector('h1').textContent]") == [NASTY, NASTY]
    text = browser.evaluate("document.querySelector('#profiles').textContent")
    assert f"more <b> = {NASTY}" in text
    assert "&amp;" in text
    counts = "['script', 'img', 'b'].map(name => document.querySelectorAll(name).length)"
    assert browser.evaluate(counts) == [2, 4, 0]
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    assert (browser.requests(), browser.complaints()) == ([page.as_uri()], [])


def test_the_policy_stops_a_script_that_got_in(browser, tmp_path) -> None:
    X, _ = blobs(60)
    pw.write_report(pw.KMeans(1).fit(X), X, page := tmp_path / "page.html")
    page.write_text(page.read_text().replace("<main>", "<main><script>window.ran = true</script>"))
    browser.open(page)
    assert browser.evaluate("window.ran") is None
    assert "Content Security Policy" in json.dumps(browser.complaints())
