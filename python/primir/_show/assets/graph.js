// Draws a view. dagre places the boxes and routes the edges.

const MONO_WIDTH = 6.7;
const SPACING = { rankdir: "TB", nodesep: 26, edgesep: 16, ranksep: 40 };
const BORDER = { x: 24, y: 20 };
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** A smooth line that passes each point vertically. */
function curveThrough([first, ...others]) {
  let last = first;
  const segments = others.map((point) => {
    const middle = (last.y + point.y) / 2;
    const segment = `C${last.x},${middle} ${point.x},${middle} ${point.x},${point.y}`;
    last = point;
    return segment;
  });
  return `M${first.x},${first.y}${segments.join("")}`;
}

/** Where an edge that comes from `point` meets the top or the bottom of `box`, `gap` away from it. */
function dockAt(box, point, gap) {
  const reach = box.width / 2 - 14;
  const x = box.x + Math.max(-reach, Math.min((point.x - box.x) / 2, reach));
  return { x, y: box.y + Math.sign(point.y - box.y) * (box.height / 2 + gap) };
}

class Drawing {
  /** `actions` has `select`, `open` and `reveal`, which each take an item. */
  constructor(layer, options, actions) {
    Object.assign(this, { layer, options, actions }, viewOf(layer, options.showsMinor));
    this.layOut();
    const arrow = svg(
      "marker",
      {
        id: "arrow",
        viewBox: "0 0 8 8",
        refX: 8,
        refY: 4,
        markerWidth: 7,
        markerHeight: 7,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      svg("path", { d: "M0,0L8,4L0,8z" }),
    );
    this.element = svg(
      "svg",
      { viewBox: `0 0 ${this.width} ${this.height}`, role: "group" },
      arrow,
      this.edges.map((edge) => this.drawEdge(edge)),
      this.edges.map((edge) => edge.label),
      this.boxes.map((box) => this.drawBox(box)),
    );
    this.inOrder = [...this.boxes].sort((a, b) => a.y - b.y || a.x - b.x);
    this.inOrder[0]?.element.setAttribute("tabindex", 0);
    this.refresh();
  }

  edgeText(edge) {
    const more = edge.values.length > 1 ? ` +${edge.values.length - 1}` : "";
    const far = edge.farCount ? ` → ${edge.farCount} more` : "";
    return clipped(typeOf(edge.values[0], this.options.showsFormulas), 56) + more + far;
  }

  /** The title, the note and the mark of a box. */
  boxTexts({ item, names }) {
    if (!item) return [clippedStart(names[0], 30) + (names.length > 1 ? ` +${names.length - 1}` : ""), "", ""];
    const path = clippedStart(pathOf(item, this.layer), 34);
    const flops = item.flops > 0 && scaled(item.flops, "FLOP");
    const note =
      [item.items ? counted(item.steps.length, "node") : path, flops].filter(Boolean).join(" · ") ||
      (item.where === item.name ? "" : clippedStart(item.where, 30));
    const [first, ...others] = byUrgency(item.findings);
    const mark = first ? (first.kind === "requires" ? `${toneOf(first)} ${clipped(first.text, 26)}` : first.kind) : "";
    return [
      item.items ? path : clipped(item.op, 34),
      note,
      mark + (others.length ? `, and ${others.length} more` : ""),
    ];
  }

  neededWidth(box) {
    const [title, note, mark] = this.boxTexts(box);
    if (!box.item) return title.length * MONO_WIDTH + 24;
    const text = Math.max(widthOf(title, "600 13px"), widthOf(note, "11px"), mark.length * MONO_WIDTH, 60);
    return text + (box.item.items ? 46 : 24);
  }

  layOut() {
    for (const edge of this.edges) edge.width = (this.edgeText(edge).length + 2) * MONO_WIDTH;
    for (const box of this.boxes) {
      box.width = this.neededWidth(box) + (box.item ? 14 : 0);
      box.height = !box.item ? 24 : box.item.findings.length ? 62 : 46;
    }
    const sidePorts = this.boxes.filter((box) => box.host);
    const roomOf = (port) => Math.max(port.width + 24, port.edge.width);
    for (const port of sidePorts) port.host.margin = Math.max(port.host.margin ?? 0, roomOf(port));
    const placed = [...this.boxes.entries()].filter(([, box]) => !box.host);
    const nodes = placed.map(([id, { width, height, margin = 0 }]) => ({ v: `${id}`, width: width + 2 * margin, height }));
    const routed = this.edges.filter((edge) => !edge.isFar && !edge.side);
    const routes = routed.map(({ from, to, width }) => {
      const weight = this.boxes[from].item && this.boxes[to].item ? 3 : 1;
      return { v: `${from}`, w: `${to}`, width, height: 12, labeloffset: 1, weight };
    });
    const size = { width: 0, height: 0 };
    if (nodes.length) dagre.layout(nodes, routes, SPACING, size);

    const inset = ({ x, y }) => ({ x: x + BORDER.x, y: y + BORDER.y });
    placed.forEach(([, box], i) => Object.assign(box, inset(nodes[i])));
    routed.forEach((edge, i) => Object.assign(edge, inset(routes[i]), { points: routes[i].points.map(inset) }));
    for (const port of sidePorts) {
      Object.assign(port, { x: port.host.x + port.side * ((port.host.width + roomOf(port)) / 2 + 6), y: port.host.y });
      Object.assign(port.edge, { x: port.x, y: port.y + 22 });
    }
    const right = [...this.boxes, ...routed].map((part) => part.x + part.width / 2 + 24);
    this.width = Math.max(size.width + 2 * BORDER.x, ...right);
    this.height = size.height + 2 * BORDER.y;
  }

  outlineOf(edge) {
    const [from, to] = [this.boxes[edge.from], this.boxes[edge.to]];
    if (edge.side) return `M${from.x + from.width / 2},${from.y}H${to.x - to.width / 2}`;
    // The line runs straight where its label stands beside it.
    const half = 7 * Math.sign(to.y - from.y);
    const inner = (edge.points?.slice(1, -1) ?? []).flatMap(({ x, y }) => [
      { x, y: y - half },
      { x, y: y + half },
    ]);
    const ends = [6, 0].map((gap) => dockAt(to, inner.at(-1) ?? from, gap));
    return curveThrough([dockAt(from, inner[0] ?? to, 0), ...inner, ...ends]);
  }

  drawEdge(edge) {
    edge.label = !edge.isFar && svg("g", { transform: `translate(${edge.x},${edge.y})` });
    edge.element = svg(
      "g",
      { class: edge.isFar ? "edge far" : "edge" },
      svg("path", { d: this.outlineOf(edge), "marker-end": "url(#arrow)" }),
    );
    return edge.element;
  }

  drawBox(box) {
    const { item, width, height } = box;
    const open = () => (item?.items ? this.actions.open(item) : box.leadsTo && this.actions.reveal(box.leadsTo));
    const baselines = item ? [20, 35, 51] : [16, 0, 0];
    if (item && !this.boxTexts(box)[1]) baselines.splice(0, 3, 27, 0, 44);
    box.texts = ["", "note", "mark"].map((name, i) => svg("text", { class: name, x: 12, y: baselines[i] }));
    box.share = svg("rect", { class: "share", x: 8, y: height - 4, height: 3, rx: 1.5 });
    box.element = svg(
      "g",
      {
        transform: `translate(${box.x - width / 2},${box.y - height / 2})`,
        tabindex: -1,
        role: "button",
        focus: () => item && this.actions.select(item),
        dblclick: open,
        keydown: (event) => (event.key === "Enter" ? open() : this.move(box, event)),
      },
      svg("title", {}, item ? titleOf(item) : box.names.slice(0, 20).join("\n")),
      item?.items && svg("rect", { class: "behind", x: 3, y: 3, width, height, rx: 8 }),
      svg("rect", { class: "body", width, height, rx: item ? 8 : 12 }),
      box.share,
      box.texts,
      item?.items && [
        svg("rect", { class: "open", x: width - 28, width: 28, height, rx: 8, click: open }),
        svg("path", { class: "chevron", d: `M${width - 17},${height / 2 - 5}l5,5l-5,5` }),
      ],
    );
    return box.element;
  }

  move(box, event) {
    const offset = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!offset) return;
    event.preventDefault();
    this.inOrder[this.inOrder.indexOf(box) + offset]?.element.focus();
  }

  /** Whether the texts for the present sizes still fit the room that the layout gave them. */
  get fits() {
    return (
      this.edges.every((edge) => edge.isFar || this.edgeText(edge).length * MONO_WIDTH <= edge.width + 16) &&
      this.boxes.every((box) => this.neededWidth(box) <= box.width + 8)
    );
  }

  refresh() {
    for (const edge of this.edges.filter((each) => each.label)) {
      const types = edge.values.slice(0, 20).map((value) => typeOf(value, true));
      const text = this.edgeText(edge);
      const width = text.length * MONO_WIDTH + 6;
      fill(
        edge.label,
        svg("title", {}, types.join("\n")),
        svg("rect", { class: "plate", x: -width / 2, y: -7, width, height: 14, rx: 4 }),
        svg("text", { class: "type" }, text),
      );
    }
    for (const box of this.boxes) {
      const texts = this.boxTexts(box);
      box.texts.forEach((element, i) => fill(element, texts[i]));
      const [first] = byUrgency(box.item?.findings ?? []);
      const kind = !box.item ? "port" : box.item.items ? "layer" : "step";
      box.element.setAttribute("class", `box ${kind} ${first ? `marked ${toneOf(first)}` : ""}`);
      box.element.setAttribute("aria-label", texts.filter(Boolean).join(", "));
      box.share.setAttribute("width", (box.width - 16) * (box.item?.flops / this.layer.flops || 0));
    }
    this.highlight(this.selected);
  }

  /** Gives the box that holds `item`, if any does. */
  highlight(item) {
    this.selected = item;
    const around = lineage(item);
    const id = this.boxes.findIndex((box) => around.includes(box.item));
    this.boxes.forEach((box, i) => box.element.classList.toggle("selected", i === id));
    for (const edge of this.edges) edge.element.classList.toggle("lit", edge.from === id || edge.to === id);
    return this.boxes[id];
  }

  set zoom(factor) {
    this.element.setAttribute("width", this.width * factor);
    this.element.setAttribute("height", this.height * factor);
  }
}
