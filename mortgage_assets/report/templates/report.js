for (const button of document.querySelectorAll(".download")) {
  button.onclick = () => {
    const title = button.previousElementSibling.textContent.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 60);
    const file = new Blob(["\ufeff", dataOf(button.parentElement)], { type: "text/csv" });
    const mark = document.querySelector(".simulated") ? "SIMULATED-" : "";
    const download = `${mark}${document.body.dataset.name}-${title}.csv`;
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download }).click();
  };
}

for (const panel of document.querySelectorAll(".widget")) ({ costs, transitions })[panel.id](panel);

// Print has every table, also those that are folded on screen.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const fold of unfolded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of unfolded) fold.open = false;
});

// Charts push the page down as they are drawn, so a link is followed again afterwards, unless the reader has moved on.
let hasMoved = false;
for (const move of ["wheel", "touchmove", "keydown"]) addEventListener(move, () => (hasMoved = true));
addEventListener("hashchange", () => (hasMoved = false));
let drawing = drawCharts().then(() => {
  if (!hasMoved) document.getElementById(decodeURIComponent(location.hash.slice(1)))?.scrollIntoView();
  document.body.dataset.ready = "yes";
});
addEventListener("resize", () => (drawing = drawing.then(drawCharts)));
