// What is open and selected, and the controls that change it.

const canvas = byId("canvas");
const state = { layer: root, selected: root, drawing: null, zoom: 1 };
const options = { showsFormulas: false, showsMinor: false };

const actions = {
  select(item) {
    state.selected = item;
    state.drawing.highlight(item);
    drawPanels();
  },
  open(layer, selected = layer, takesFocus = true) {
    Object.assign(state, { layer, selected });
    drawGraph();
    drawPanels();
    const box = state.drawing.highlight(selected === layer ? null : selected);
    const first = state.drawing.inOrder.find((each) => each.item);
    scrollToBox(box ?? first, !box);
    if (takesFocus) (box?.item === selected ? box.element : canvas).focus({ preventScroll: true });
  },
  /** Selects `item`, in the layer that is open if it has a box there. */
  reveal(item, takesFocus = true) {
    if (item.isMinor) byId("minor").checked = options.showsMinor = true;
    const isVisible = visibleItems(state.layer, options.showsMinor).includes(item);
    actions.open(isVisible ? state.layer : item.parent, item, takesFocus);
  },
};

function scrollToBox(box, fromTop) {
  canvas.scrollLeft = box ? box.x * state.zoom - canvas.clientWidth / 2 : 0;
  canvas.scrollTop = box && !fromTop ? box.y * state.zoom - canvas.clientHeight / 2 : 0;
}

function drawGraph() {
  state.drawing = new Drawing(state.layer, options, actions);
  const fitting = Math.min((canvas.clientWidth - 16) / state.drawing.width, 1);
  state.drawing.zoom = state.zoom = Math.max(fitting, 0.7);
  fill(
    canvas,
    state.drawing.boxes.length ? state.drawing.element : html("p", { class: "soft" }, "There are no nodes to show."),
  );
  const crumb = (layer) => html("button", { click: () => actions.open(layer) }, layer.name);
  fill(
    byId("crumbs"),
    lineage(state.layer).map((layer, i) => [i > 0 && "›", crumb(layer)]),
  );
}

function drawPanels() {
  drawTree(state.layer, state.selected, actions);
  drawDetails(state.selected, actions);
}

function redrawInPlace() {
  const share = canvas.scrollTop / canvas.scrollHeight;
  drawGraph();
  scrollToBox(state.drawing.highlight(state.selected) ?? state.drawing.inOrder.find((box) => box.item), true);
  canvas.scrollTop = share * canvas.scrollHeight;
}

function zoomBy(factor) {
  const zoom = Math.max(0.1, Math.min(state.zoom * factor, 3));
  const [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
  const [left, top] = [
    (canvas.scrollLeft + x) * (zoom / state.zoom) - x,
    (canvas.scrollTop + y) * (zoom / state.zoom) - y,
  ];
  state.drawing.zoom = state.zoom = zoom;
  canvas.scrollTo(left, top);
}

const sizeIn = (text) => (/^\s*\d{1,19}\s*$/.test(text) ? BigInt(text) : null);

/** The address holds the sizes, so that a link shows what its sender saw. */
function saveSizes() {
  if (location.protocol === "about:") return; // A notebook's frame has no address.
  location.replace(`#${new URLSearchParams([...sizes].map(([name, size]) => [name, size ?? ""]))}`);
}

function applySizes() {
  recompute();
  drawStatus();
  drawTotals();
  drawFindings(actions);
  const broken = findings
    .filter((finding) => toneOf(finding) === "broken")
    .flatMap((finding) => finding.text.match(/\w+/g));
  for (const field of byId("fields").querySelectorAll("input")) {
    const isMalformed = field.value.trim() !== "" && sizeIn(field.value) === null;
    field.setAttribute("aria-invalid", isMalformed || broken.includes(field.name));
  }
}

function sizeField(name) {
  const field = html("input", { name, value: sizes.get(name) ?? "", type: "number", min: 0, placeholder: "any" });
  field.addEventListener("input", () => {
    sizes.set(name, sizeIn(field.value));
    applySizes();
    if (state.drawing.fits) state.drawing.refresh();
    else redrawInPlace();
    drawPanels();
  });
  field.addEventListener("change", saveSizes);
  return html("label", {}, name, field);
}

function setUpControls() {
  for (const [id, option] of [
    ["formulas", "showsFormulas"],
    ["minor", "showsMinor"],
  ]) {
    byId(id).checked = options[option];
    byId(id).addEventListener("change", () => {
      options[option] = byId(id).checked;
      redrawInPlace();
    });
  }
  byId("zoom-in").addEventListener("click", () => zoomBy(1.25));
  byId("zoom-out").addEventListener("click", () => zoomBy(0.8));
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
  canvas.tabIndex = -1;
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      zoomBy(Math.exp(-event.deltaY / 300));
    },
    { passive: false },
  );
  canvas.addEventListener(
    "mousemove",
    (event) => event.buttons === 1 && canvas.scrollBy(-event.movementX, -event.movementY),
  );
  canvas.addEventListener("keydown", (event) => {
    if (event.target === canvas && event.key === "ArrowDown") state.drawing.inOrder[0]?.element.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input:not([type=checkbox])") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") byId("search").focus();
    else if (event.key === "Backspace" && state.layer.parent) actions.open(state.layer.parent, state.layer);
    else if (event.key === "+" || event.key === "-") zoomBy(event.key === "+" ? 1.25 : 0.8);
    else return;
    event.preventDefault();
  });
}

for (const [name, text] of new URLSearchParams(location.hash.slice(1)))
  if (sizes.has(name)) sizes.set(name, sizeIn(text));
fill(
  byId("fields"),
  sizes.size ? [...sizes.keys()].map(sizeField) : html("span", { class: "soft" }, "Every size is fixed."),
);
setUpControls();
setUpSearch(actions);
applySizes();
const fault = findings.find((finding) => finding.kind === "error" && finding.step);
if (fault) actions.reveal(fault.step, false);
else actions.open(root, root, false);
