// The controls of a report. A browser must not restore their positions without their figures, so none autocompletes.
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const dollars = (amount) => `$${Math.round(amount).toLocaleString("en-US")}`;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A slider's starting notch stands for the exact starting value, so the pipeline's own numbers can always be had back.
function slider(panel, name, title, start, [min, max, step], show, update) {
  const label = add(panel, "label");
  const text = add(label, "span");
  const input = add(label, "input", { type: "range", autocomplete: "off", name, min, max, step, value: start });
  input.dataset.start = input.value;
  const state = { value: start };
  const tell = () => (text.textContent = `${title}: ${show(state.value)}`);
  input.addEventListener("input", () => {
    state.value = input.value === input.dataset.start ? start : input.valueAsNumber;
    tell();
    update();
  });
  tell();
  return state;
}

function resetSliders(panel) {
  for (const input of panel.querySelectorAll("input")) {
    input.value = input.dataset.start;
    input.dispatchEvent(new Event("input"));
  }
}

function costs(panel) {
  const d = dataOf(panel);
  const last = d.threshold.length - 1;
  const placeOf = (threshold) => d.threshold.findIndex((t) => t >= threshold - 1e-12);
  const controls = d.lgd === undefined
    ? { place: slider(panel, "approval", "Approval rate", placeOf(d.chosen), [0, last, 1], (i) => percent(d.approval_rate[i]), update) }
    : {
        lgd: slider(panel, "lgd", "Loss given default (LGD)", d.lgd, [0.005, 1, 0.005], percent, update),
        ead: slider(panel, "ead", "Mean exposure (EAD)", d.ead, [1000, Math.ceil((3 * d.ead) / 1000) * 1000, 1000], dollars, update),
        margin: slider(panel, "margin", "Margin over the horizon", d.margin, [0.0005, Math.min(1, Math.max(0.03, 3 * d.margin)), 0.0005], (m) => percent(m, 2), update),
      };
  add(panel, "button", { type: "button", textContent: "Reset", onclick: () => resetSliders(panel) });
  const readout = add(panel, "p");

  function update() {
    const { place, lgd, ead, margin } = controls;
    const threshold = place ? d.threshold[place.value] : margin.value / (margin.value + lgd.value);
    const at = placeOf(threshold);
    const cost = (prefix, i) => (ead.value / d.ead) * (lgd.value * d[`${prefix}bad_approved_usd`][i] + margin.value * d[`${prefix}good_declined_usd`][i]);
    const from = Math.min(0.5, d.approval_rate[at] - 0.1);
    const rows = d.approval_rate.flatMap((approval_rate, i) => {
      if (place) return [{ approval_rate, value: d.bad_rate[i] }];
      if (approval_rate < from) return [];
      return [{ approval_rate, line: "realized", value: cost("", i) }, { approval_rate, line: "expected", value: cost("expected_", i) }];
    });
    readout.textContent = `${place ? "Cut-off" : "Best cut-off"} ${percent(Math.min(threshold, 1), 2)} · approves ${percent(d.approval_rate[at])} of the test set`
      + (place ? "" : ` · costs ${dollars(cost("", at))}, against ${dollars(cost("", last))} for approving everyone`)
      + (Math.abs(d.threshold[at] - threshold) > 1e-9 ? " (at the curve's next step)" : "");
    refill("costs", { rows, here: [{ approval_rate: d.approval_rate[at] }] });
    refill("ratios", { rows: Object.entries(d.groups).map(([group, air]) => ({ group, air: air[at] })) });
  }
  update();
}

function transitions(panel) {
  const d = dataOf(panel);
  const picker = (name, title, options) => {
    const select = add(add(panel, "label", { textContent: title }), "select", { name, autocomplete: "off", onchange: update });
    for (const option of options) add(select, "option", { textContent: option });
    return select;
  };
  const month = picker("month", "Month arrived in", ["all months", ...Object.keys(d.months)]);
  const age = picker("age", "Loan age", ["all ages", ...d.bands]);
  const weight = picker("weight", "Weighted by", ["loans", "balance"]);
  const readout = add(panel, "p");

  function update() {
    const sums = d.states.map((_, i) => d.states.map((_, j) => +(i >= d.open && i === j)));
    let moves = 0;
    for (const [band, from, to, ...sizes] of d.months[month.value] ?? Object.values(d.months).flat()) {
      if (age.selectedIndex && band !== age.selectedIndex - 1) continue;
      sums[from][to] += sizes[weight.selectedIndex];
      moves += sizes[0];
    }
    const total = (row) => row.reduce((a, b) => a + b);
    const rows = sums.flatMap((row, i) => row.flatMap((sum, j) => (sum ? [{ from: d.states[i], to: d.states[j], share: sum / total(row) }] : [])));
    readout.textContent = `${moves.toLocaleString("en-US")} loan-months` + (total(sums[0]) ? ` · ${percent(sums[0][0] / total(sums[0]), 2)} of current loans are current a month later` : "");
    refill("matrix", { rows });
  }
  update();
}
