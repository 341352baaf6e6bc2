// The model's steps, values and layers, and what their formulas come to for the sizes in the fields.

const data = JSON.parse(byId("data").textContent);

const values = data.values.map(([kind, name, dtype, shape, elementBytes, lastStep, parameters]) => ({
  kind,
  name,
  dtype,
  shape,
  elementBytes,
  lastStep,
  parameters,
  producer: null,
  users: [],
  outputName: null,
}));
for (const [name, position] of data.outputs) values[position].outputName = name;

const steps = data.steps.map(([op, name, where, operands, results, flopsFormula, weights, isMinor], position) => {
  const step = { op, name, where, flopsFormula, weights, isMinor, position, findings: [] };
  step.steps = [step];
  step.operands = operands.map((i) => values[i]);
  step.results = results.map((i) => values[i]);
  for (const value of step.operands) value.users.push(step);
  for (const value of step.results) value.producer = step;
  return step;
});

// Layout takes time, so a layer with more items than this is cut into parts.
const MAX_ITEMS = 100;
const layers = [];

function inParts(items) {
  const load = (item) => (item.isMinor ? 0.25 : 1);
  if (items.reduce((sum, item) => sum + load(item), 0) <= MAX_ITEMS) return items;
  const parts = [];
  let room = 0;
  for (const item of items) {
    if (room <= 0) parts.push([]);
    room = (room <= 0 ? MAX_ITEMS / 2 : room) - load(item);
    parts.at(-1).push(item);
  }
  return inParts(parts.map((part, i) => newLayer({ name: `part ${i + 1}`, isPart: true }, part)));
}

function newLayer(fields, items) {
  const layer = { ...fields, items: inParts(items), findings: [] };
  layer.steps = layer.items.flatMap((item) => item.steps);
  layer.isMinor = layer.items.every((item) => item.isMinor);
  for (const item of layer.items) item.parent = layer;
  layers.push(Object.assign(layer, { position: layers.length }));
  return layer;
}

/** A layer of one step is shown as that step. */
function itemOf(entry) {
  if (typeof entry === "number") return steps[entry];
  const items = entry.items.map(itemOf);
  if (entry === data.root || items.length > 1 || items[0].items) return newLayer(entry, items);
  return Object.assign(items[0], { layerName: entry.name });
}

const root = Object.assign(itemOf(data.root), { name: data.title });

/** From the model down to `item`. */
const lineage = (item) => (item ? [...lineage(item.parent), item] : []);

/** The path of a layer, or of the layer that a step stands for, from below `top`. */
function pathOf(item, top = root) {
  const inner = lineage(item)
    .slice(lineage(top).length)
    .filter((each) => each === item || !each.isPart);
  const names = inner.map((each) => (each.items ? each.name : each.layerName)).filter(Boolean);
  return names.filter((name, i) => !names[i + 1]?.startsWith(`${name}.`)).join(data.separator);
}

const titleOf = (item) =>
  item.items ? pathOf(item) || item.name : pathOf(item) ? `${item.op} in ${pathOf(item)}` : item.op;

function parametersOf(item) {
  item.parameters ??= [...new Set(item.steps.flatMap((step) => step.weights))].reduce(
    (sum, i) => sum + values[i].parameters,
    0,
  );
  return item.parameters;
}

const findings = data.findings.map((finding) => ({ ...finding, step: steps[finding.step] }));
for (const finding of findings) {
  for (const item of lineage(finding.step)) {
    item.findings.push(finding);
    item.isMinor = false;
  }
}

const TONES = ["error", "broken", "warning", "requires"];
const toneOf = (finding) =>
  finding.kind === "requires" && numbers[finding.condition] === 0n ? "broken" : finding.kind;
const byUrgency = (list) => TONES.flatMap((tone) => list.filter((finding) => toneOf(finding) === tone));

const remainder = (a, b) => ((a % b) + b) % b;
const OPERATORS = new Map(
  Object.entries({
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "//": (a, b) => (b ? (a - remainder(a, b)) / b : null),
    "%": (a, b) => (b ? remainder(a, b) : null),
    min: (a, b) => (a < b ? a : b),
    max: (a, b) => (a > b ? a : b),
    broadcast: (a, b) => (a === 1n ? b : a),
    "==": (a, b) => BigInt(a === b),
    "!=": (a, b) => BigInt(a !== b),
    ">=": (a, b) => BigInt(a >= b),
    "<=": (a, b) => BigInt(a <= b),
  }),
);

/** Each symbol's size as a BigInt, or null if its field is empty. */
const sizes = new Map(data.sizes.map(([name, size]) => [name, BigInt(size)]));
/** The value of each formula, or null. */
let numbers = [];
/** The bytes alive at each step. */
let live = [];

function evaluate(tree) {
  if (typeof tree === "string") return /^\d/.test(tree) ? BigInt(tree) : (sizes.get(tree) ?? null);
  const operands = tree.slice(1).map(evaluate);
  if (tree[0] === "or") return operands.includes(1n) ? 1n : operands.includes(null) ? null : 0n;
  return operands.reduce((a, b) => (a === null || b === null ? null : OPERATORS.get(tree[0])(a, b)));
}

/** NaN stands for no number, and spreads to the sums. */
const amountOf = (formula) => (numbers[formula] === null || numbers[formula] < 0n ? NaN : Number(numbers[formula]));

function recompute() {
  numbers = data.formulas.map(([, tree]) => evaluate(tree));
  const freed = new Float64Array(steps.length + 1);
  let total = 0;
  for (const value of values) {
    const counts = value.elementBytes && (value.kind === "input" || value.kind === "result");
    value.bytes = counts
      ? (value.shape ?? []).reduce((product, size) => product * amountOf(size), value.elementBytes)
      : 0;
    freed[value.lastStep] += value.bytes;
    if (value.kind === "input") total += value.bytes;
  }
  const inputBytes = total;
  live = steps.map((step) => {
    step.flops = step.flopsFormula === null ? 0 : amountOf(step.flopsFormula);
    step.peak = step.results.reduce((sum, value) => sum + value.bytes, total);
    total = step.peak - freed[step.position];
    return step.peak;
  });
  for (const layer of layers) {
    layer.flops = layer.items.reduce((sum, item) => sum + item.flops, 0);
    layer.peak = layer.items.reduce((most, item) => Math.max(most, item.peak), inputBytes);
  }
}

/** Such as `f32[2, 64]`. A size without a number stays a formula. */
function typeOf(value, asFormulas) {
  if (!value.shape) return clipped(value.dtype, 80);
  const dtype = value.dtype
    .replace(/^(b?)float(?=\d+$)/, "$1f")
    .replace(/^uint/, "u")
    .replace(/^int/, "i");
  const size = (i) => (asFormulas || numbers[i] === null ? data.formulas[i][0] : numbers[i]);
  return `${dtype}[${value.shape.map(size).join(", ")}]`;
}
