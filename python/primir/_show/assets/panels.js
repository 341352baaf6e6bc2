// The parts of the page around the graph. Each is drawn anew when the sizes or the selection change.

const MAX_LISTED = 12;
const MAX_FINDINGS = 200;

const atLeast = (text) => (data.leftOut.length && text !== "–" ? `≥ ${text}` : text);
const isNumber = (formula) => /^\d+$/.test(formula);

function drawStatus() {
  const [first] = byUrgency(findings);
  const isBroken = first && toneOf(first) === "broken";
  byId("status").className = !data.ok ? "error" : isBroken ? "broken" : first?.kind === "warning" ? "warning" : "ok";
  fill(byId("status"), isBroken ? `these sizes break ${first.text}` : data.summary);
}

/** The live bytes over the steps. Each column shows the most of its steps. */
function memoryChart() {
  if (!(root.peak > 0) || live.length < 2) return null;
  const columns = new Array(Math.min(live.length, 120)).fill(0);
  live.forEach((bytes, i) => {
    const column = Math.floor((i * columns.length) / live.length);
    columns[column] = Math.max(columns[column], bytes / root.peak);
  });
  const outline = columns.map((height, i) => `V${1 - height}H${i + 1}`).join("");
  return svg(
    "svg",
    { viewBox: `0 0 ${columns.length} 1`, preserveAspectRatio: "none", role: "img" },
    svg("title", {}, "Live bytes from the first node to the last"),
    svg("path", { d: `M0,1${outline}V1z` }),
  );
}

function drawTotals() {
  const card = (id, title, amount, detail, chart) =>
    fill(byId(id), html("h2", {}, title), html("strong", {}, amount), html("code", { title: detail }, detail), chart);
  card(
    "parameters",
    "Parameters",
    `${data.ok ? "" : "≥ "}${scaled(parametersOf(root))}`,
    `${scaled(data.weightBytes, "B")} of weights`,
  );
  card("flops", "FLOPs", atLeast(scaled(root.flops)), root.flopsText);
  card("peak", "Peak activation memory", atLeast(scaled(root.peak, "B")), root.peakText, memoryChart());
}

/** The layers down to the open one, and what is in it. */
function drawTree(openLayer, selected, actions) {
  const open = new Set(lineage(openLayer));
  const rows = (item, depth) => {
    const [first] = byUrgency(item.findings);
    const isOpen = open.has(item) || (item.items && item.steps.length > 0.6 * steps.length && open.has(item.parent));
    if (isOpen) open.add(item);
    const row = html(
      "button",
      {
        class: "row",
        style: `--depth:${depth};--share:${(100 * item.flops) / root.flops || 0}%`,
        title: titleOf(item),
        "aria-current": item === selected,
        click: () => (item.items ? actions.open(item) : actions.reveal(item)),
      },
      html("span", { class: "fold", "aria-hidden": true }, item.items && (isOpen ? "▾" : "▸")),
      html("span", {}, item.items ? item.name : (item.layerName ?? item.op)),
      first && html("span", { class: `dot ${toneOf(first)}`, title: toneOf(first) }, "●"),
      html("span", { class: "amount" }, item.flops > 0 && scaled(item.flops)),
    );
    const listed = isOpen
      ? item.items.filter(
          (inner) => !inner.isMinor && (inner.items || inner.layerName || inner.flops !== 0 || inner.findings.length),
        )
      : [];
    return [row, ...listed.flatMap((inner) => rows(inner, depth + 1))];
  };
  fill(byId("tree"), rows(root, 0));
}

function drawFindings(actions) {
  const headings = { error: "Error", warning: "Warning", requires: "Requires", broken: "Broken by these sizes" };
  const entries = byUrgency(findings)
    .slice(0, MAX_FINDINGS)
    .map((finding) => {
      const { step } = finding;
      const lines = finding.text
        .split("\n")
        .map((line, i) =>
          i || finding.kind === "requires" ? html("code", {}, line) : html("span", { class: "headline" }, line),
        );
      const origin = finding.kind === "requires" && (step ? `${step.op} '${step.where}'` : "by the inputs");
      return html(
        step ? "button" : "div",
        { class: `finding ${toneOf(finding)}`, click: () => step && actions.reveal(step) },
        html("b", {}, headings[toneOf(finding)]),
        lines,
        origin && html("span", { class: "soft" }, origin),
      );
    });
  fill(byId("findings"), entries, findings.length > MAX_FINDINGS && `and ${findings.length - MAX_FINDINGS} more`);
}

function valueList(title, list, actions, linkOf) {
  const entry = (value) => {
    const [plain, formulas, link] = [typeOf(value, false), typeOf(value, true), linkOf(value)];
    const name = value.name || value.outputName;
    return html(
      "p",
      {},
      name ? name : link ? html("button", { click: () => actions.reveal(link) }, titleOf(link)) : value.kind,
      html("code", {}, plain),
      plain !== formulas && html("code", { class: "soft" }, formulas),
    );
  };
  const more = list.length > MAX_LISTED && html("p", { class: "soft" }, `and ${list.length - MAX_LISTED} more`);
  return list.length > 0 && [html("h2", {}, title), list.slice(0, MAX_LISTED).map(entry), more];
}

function drawDetails(item, actions) {
  const inside = new Set(item.steps);
  const matters = (value) => (value.producer ? !value.producer.isMinor : value.kind === "input");
  const entering = !item.items
    ? item.operands
    : [...new Set(item.steps.flatMap((step) => step.operands))].filter(
        (value) => !inside.has(value.producer) && matters(value),
      );
  const nextUser = (value) => value.users.find((user) => !inside.has(user));
  const leaving = item.steps
    .flatMap((step) => step.results)
    .filter((value) => !item.items || value.outputName !== null || (nextUser(value) && matters(value)));
  const cost = (title, amount, formula) => [
    html("h2", {}, title, html("span", {}, amount)),
    formula && !isNumber(formula) && html("code", {}, formula),
  ];
  const isUncounted = item.flopsFormula === null;
  fill(
    byId("details"),
    html("h3", {}, item.items ? titleOf(item) : item.op),
    html(
      "p",
      { class: "soft" },
      item.items
        ? `${counted(item.steps.length, "node")} without constants`
        : [...new Set([item.name, item.where])].filter(Boolean).join(" · "),
    ),
    item === root && data.leftOut.map((note) => html("p", { class: "soft" }, `The costs leave out ${note}.`)),
    cost("Parameters", parametersOf(item).toLocaleString("en")),
    cost(
      "FLOPs",
      isUncounted ? "unknown" : scaled(item.flops),
      item.flopsText ?? data.formulas[item.flopsFormula]?.[0],
    ),
    cost("Peak activation memory", scaled(item.peak, "B"), item.peakText),
    valueList("Takes", entering, actions, (value) => value.producer),
    valueList("Gives", leaving, actions, nextUser),
  );
}

const MAX_MATCHES = 50;

/** Layers first, then steps, in whose names every word of `query` occurs. */
function matchesOf(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const named = layers
    .filter((layer) => !layer.isPart && layer !== root)
    .sort((a, b) => a.steps[0].position - b.steps[0].position || b.position - a.position);
  const textOf = (item) => (item.searchText ??= [titleOf(item), item.name, item.where].join(" ").toLowerCase());
  return words.length ? [...named, ...steps].filter((item) => words.every((word) => textOf(item).includes(word))) : [];
}

function setUpSearch(actions) {
  const [field, list] = [byId("search"), byId("matches")];
  let matches = [];
  let active = 0;
  const show = (isShown) => {
    list.hidden = !isShown;
    field.setAttribute("aria-expanded", isShown);
  };
  const choose = (item) => item && actions.reveal(item);
  const draw = () => {
    const options = matches.slice(0, MAX_MATCHES).map((item, i) =>
      html(
        "div",
        {
          id: `match-${i}`,
          role: "option",
          "aria-selected": i === active,
          mousedown: (event) => {
            event.preventDefault();
            choose(item);
          },
        },
        titleOf(item),
        html("span", { class: "soft" }, ` · ${item.items ? counted(item.steps.length, "node") : item.where}`),
      ),
    );
    const rest = matches.length - options.length;
    fill(
      list,
      options,
      (rest > 0 || !options.length) && html("div", { class: "soft" }, rest ? `and ${rest} more` : "Nothing matches"),
    );
    show(field.value.trim() !== "");
    field.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    options[active]?.scrollIntoView({ block: "nearest" });
  };
  for (const name of ["input", "focus"]) {
    field.addEventListener(name, () => {
      [matches, active] = [matchesOf(field.value), 0];
      draw();
    });
  }
  field.addEventListener("blur", () => show(false));
  field.addEventListener("keydown", (event) => {
    const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") choose(matches[active]);
    if (!offset) return;
    event.preventDefault();
    active = Math.max(0, Math.min(active + offset, matches.length - 1, MAX_MATCHES - 1));
    draw();
  });
}
