import io
import re
import unicodedata

import pandas as pd
import pytest
from pypdf import PdfReader

from mortgage_assets.analyses.portfolio.section import STATE_NAMES, STATES
from mortgage_assets.report.marks import markdown_table
from mortgage_assets_tests.report.browser import LAYOUT_FAULTS, chromium
from mortgage_assets_tests.support import build, query, value

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_report(browser):
    show, faults = browser
    faults.clear()
    yield lambda home, study, **options: show(home.reports / f"{study}.html", **options)
    assert not faults


def readout(home):
    row = query(home, "FROM cutoff_results WHERE model = 'scorecard' AND policy = 'chosen' AND dimension = 'all'").iloc[
        0
    ]
    return (
        f"Best cut-off {row.threshold:.2%} · approves {row.approval_rate:.1%} of the test set · costs "
        f"${row.realised_cost_usd:,.0f}"
    )


def test_the_sliders_give_the_pipelines_numbers(own_copy, open_report):
    page = open_report(own_copy, "own")
    assert page.inner_text("#costs p").startswith(readout(own_copy))
    air = value(own_copy, "SELECT air FROM bias_audit WHERE decider = 'scorecard' AND group_name = 'Female'")
    assert page.evaluate("latest.ratios.rows[0].air") == pytest.approx(air, abs=1e-4)
    before = page.inner_html("[data-name=costs]")
    for name, setting in {"lgd": "0.3", "margin": "0.09", "ead": "20000"}.items():
        page.fill(f"input[name={name}]", setting)
    moved = build(
        own_copy.root,
        only=None,
        settings=own_copy.settings_text() + "costs = {lgd = 0.3, margin = 0.09, ead_usd = 20000}",
    )
    shown, expected = (
        [float(n.replace(",", "")) for n in re.findall(r"\d[\d,.]*\d", text)[:3]]
        for text in (page.inner_text("#costs p"), readout(moved))
    )
    assert shown[0] == expected[0] and shown[1:] == pytest.approx(expected[1:], rel=0.03)
    assert page.inner_html("[data-name=costs]") != before


def test_users_text_stays_text_on_the_page_and_in_downloads(own, open_report):
    page = open_report(own, "own")
    assert page.locator("img").count() == 0 and "<img src=x" in page.text_content("#scorecard")
    page.click("text=The whole scorecard")
    with page.expect_download() as download:
        page.click("#scorecard details[open] .download")
    assert download.value.suggested_filename == "own-the-whole-scorecard.csv"
    table = pd.read_csv(download.value.path(), encoding="utf-8-sig")
    assert table["points"].tolist() == query(own, "FROM scorecard")["points"].tolist()
    assert table["bin"].str.startswith("'=1+1").any() and not table["bin"].str.startswith("=").any()


def test_the_month_picker_drives_the_matrix(simulated, open_report):
    page = open_report(simulated, "delinquency")
    page.select_option("select[name=month]", "2008-12")
    page.select_option("select[name=age]", "2 years")
    shown = pd.DataFrame(page.evaluate("latest.matrix.rows")).set_index(["from", "to"])["share"].to_dict()
    stored = query(simulated, "FROM transition_matrix(in_month := '2008-12-01', min_age := 2, max_age := 2)")
    named = stored.replace(dict(zip(STATES, STATE_NAMES, strict=True)))
    assert shown == pytest.approx(named.set_index(["from_state", "to_state"])["share"].to_dict())


@pytest.mark.parametrize(("study", "width"), [("delinquency", 390), ("denial", 390), ("denial", 800)])
def test_every_chart_has_a_plot_and_whole_labels(simulated, open_report, study, width):
    page = open_report(simulated, study, width=width)
    assert page.locator(".chart > svg").count() > 20 and page.is_visible("nav >> text=SIMULATED DATA")
    assert page.evaluate(LAYOUT_FAULTS) == []


def test_print_has_the_folded_tables(own, open_report):
    page = open_report(own, "own")
    titles = page.locator("details.grid > summary").all_text_contents()
    assert page.locator("details.grid:not([open])").count() > 5
    pages = PdfReader(io.BytesIO(page.pdf())).pages
    printed = "".join(unicodedata.normalize("NFKC", "".join(page.extract_text() for page in pages)).split())
    assert all("".join(title.split()) in printed for title in titles)
    scorecard = query(own, "FROM scorecard WHERE feature = 'credit_score'")
    assert all(f"{row.woe:+.3f}"[:-1] in printed for row in scorecard.itertuples())


def test_controls_and_figures_agree_after_back_and_a_link_lands_on_its_section(own, open_report):
    page = open_report(own, "own", section="#model-card")
    assert 0 <= page.locator("#model-card").bounding_box()["y"] < 120
    start, notch = page.inner_text("#costs p"), page.input_value("input[name=lgd]")
    page.fill("input[name=lgd]", "0.9")
    assert page.inner_text("#costs p") != start
    page.fill("input[name=lgd]", notch)
    assert page.inner_text("#costs p") == start
    page.fill("input[name=lgd]", "0.9")
    moved = page.inner_text("#costs p")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    assert (page.input_value("input[name=lgd]"), page.inner_text("#costs p")) in [(notch, start), ("0.9", moved)]


def test_a_report_is_small_and_holds_no_row(simulated, own):
    for home, study, ids in ((simulated, "delinquency", r"F\d\dQ\d{8}"), (own, "own", r"\bL0\d{4}\b")):
        page, card = ((home.reports / f"{study}.{suffix}").read_text() for suffix in ("html", "md"))
        assert len(page) < 4e6 and not re.search(ids, page + card)
        subject = home.manifest("metrics", study).facts["subject"]
        metrics = query(home, f"FROM metrics WHERE study = '{study}' AND split = 'test' AND metric = 'auc'")
        area = metrics.set_index("model").at[subject, "value"]
        assert f"AUC {area:.3f}" in page and f"AUC {area:.3f}" in card and "Monitoring thresholds" in card
        assert not re.search(r"\bnan\b", re.sub(r"(?s)<script.*?</script>", "", page) + card)


def test_markdown_keeps_text_as_text():
    assert markdown_table([{"a_b": "![x](http://y)|<b>\nz"}]).splitlines() == [
        "| a_b |",
        "| --- |",
        r"| !\[x\](http:\//y)\|\<b\> z |",
    ]
