"""Chromium, and what a reader would see wrong in a chart."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
LAYOUT_FAULTS = """() => {
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const fold of document.querySelectorAll("details:not(.grid)")) fold.open = true;
  for (const chart of document.querySelectorAll(".chart")) {
    const title = chart.parentElement.querySelector("h4").textContent;
    const svg = chart.querySelector("svg");
    if (!svg) { faults.push(`${title}: not drawn`); continue; }
    const edge = svg.getBoundingClientRect();
    const plot = svg.querySelector(".role-frame path.background").getBoundingClientRect();
    if (plot.width < 100) faults.push(`${title}: its plot is ${plot.width} px wide`);
    const texts = [...svg.querySelectorAll("text")]
      .filter((text) => text.textContent && getComputedStyle(text).opacity !== "0")
      .map((text) => ({ words: text.textContent, box: text.getBoundingClientRect() }));
    for (const [place, { words, box }] of texts.entries()) {
      const beyond = [edge.left - box.left, box.right - edge.right, edge.top - box.top, box.bottom - edge.bottom];
      if (words.endsWith("…") || Math.max(...beyond) > 2) faults.push(`${title}: ${words} is cut`);
      for (const other of texts.slice(0, place)) {
        const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        if (across > 1 && down > 3) faults.push(`${title}: ${words} overlaps ${other.words}`);
      }
    }
  }
  return faults;
}"""


@contextmanager
def chromium():
    """A browser, and the list to which its pages' errors, dialogs and requests to any host are added."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)

        def show(path, width=1280, section=""):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            local = ("file:", "data:", "blob:")
            page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
            page.goto(path.as_uri() + section)
            page.wait_for_selector("body[data-ready]", timeout=120_000)
            return page

        yield show, faults
