// Chooses the boxes and the edges that show one layer.

const MAX_UNFOLDED_BOXES = 60;
// A value such as a mask goes to every block. Edges to them all would bury the graph.
const MAX_FAN_OUT = 5;

/** The items of `layer`. A wrapper that holds most of the model is unfolded, or there would be little to see. */
function visibleItems(layer, showsMinor) {
  const itemsOf = (outer) => outer.items.filter((item) => showsMinor || !item.isMinor || outer.isMinor);
  for (let items = itemsOf(layer); ; ) {
    const largest = items.reduce((a, b) => (b.steps.length > a.steps.length ? b : a), items[0]);
    const isWrapper =
      largest?.items && (items.length < 2 || (layer === root && largest.steps.length > 0.6 * steps.length));
    if (!isWrapper || items.length + itemsOf(largest).length > MAX_UNFOLDED_BOXES) return items;
    items = items.flatMap((item) => (item === largest ? itemsOf(item) : [item]));
  }
}

const portName = (step) => (step.layerName ? pathOf(step) : titleOf(step));

function viewOf(layer, showsMinor) {
  const boxes = visibleItems(layer, showsMinor).map((item) => ({ item }));
  const boxOf = new Map(boxes.flatMap((box, id) => box.item.steps.map((step) => [step, id])));
  const inside = new Set(layer.steps);
  const counts = (step) => showsMinor || layer.isMinor || !step.isMinor;

  const edges = new Map();
  const connect = (from, to, value) => {
    const key = `${from} ${to}`;
    if (!edges.has(key)) edges.set(key, { from, to, values: [] });
    edges.get(key).values.push(value);
  };
  // Values that enter or leave by the same boxes share a port.
  const ports = new Map();
  const port = (key, name, item) => {
    if (!ports.has(key)) ports.set(key, boxes.push({ names: [], leadsTo: item }) - 1);
    boxes[ports.get(key)].names.push(name);
    return ports.get(key);
  };

  for (const value of new Set(layer.steps.flatMap((step) => [...step.operands, ...step.results]))) {
    const { producer } = value;
    if (producer ? !counts(producer) && value.outputName === null : value.kind !== "input") continue;
    const users = value.users.filter(counts);
    const targets = [...new Set(users.map((user) => boxOf.get(user)))].filter((id) => id !== undefined);
    let source = boxOf.get(producer);
    if (!inside.has(producer) && targets.length) {
      source = port(`in ${targets} ${Boolean(producer)}`, producer ? portName(producer) : value.name, producer);
    }
    if (source === undefined) continue;
    for (const target of targets) if (target !== source) connect(source, target, value);
    if (!inside.has(producer)) continue;
    const next = users.find((user) => !inside.has(user));
    if (value.outputName !== null) connect(source, port(`out ${source}`, value.outputName), value);
    else if (next) connect(source, port(`next ${source}`, portName(next), next), value);
  }
  const view = { boxes, edges: [...edges.values()] };
  markFarEdges(view);
  markSidePorts(view);
  return view;
}

/** A far edge takes no part in the layout, and is drawn only when one of its ends is selected. */
function markFarEdges({ boxes, edges }) {
  const outgoing = boxes.map(() => []);
  const arriving = boxes.map(() => 0);
  for (const edge of edges) {
    outgoing[edge.from].push(edge);
    arriving[edge.to]++;
  }
  for (const [first, ...others] of outgoing.filter((list) => list.length > MAX_FAN_OUT)) {
    for (const edge of others) edge.isFar = --arriving[edge.to] > 0;
    first.farCount = others.filter((edge) => edge.isFar).length;
  }
}

/** If each block has ports of its own, as for a cache, they go beside it. Above and below they would bend the chain. */
function markSidePorts({ boxes, edges }) {
  const degrees = boxes.map(() => ({ from: 0, to: 0 }));
  for (const edge of edges.filter((each) => !each.isFar)) {
    degrees[edge.from].from++;
    degrees[edge.to].to++;
  }
  const sides = new Map();
  for (const edge of edges.filter((each) => !each.isFar)) {
    for (const [end, other, side] of [
      ["from", "to", -1],
      ["to", "from", 1],
    ]) {
      const isExtra = !boxes[edge[end]].item && degrees[edge[end]][end] === 1 && degrees[edge[other]][other] > 1;
      if (isExtra)
        sides.set(`${edge[other]} ${side}`, { edge, side, port: boxes[edge[end]], host: boxes[edge[other]] });
    }
  }
  if (sides.size <= MAX_FAN_OUT) return;
  for (const { edge, side, port, host } of sides.values()) {
    Object.assign(port, { host, side, edge });
    edge.side = side;
  }
}
