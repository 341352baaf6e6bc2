// Elements and numbers. Names only ever become text nodes, so markup in them stays text.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces the children. Lists are flattened, and what is false or empty is left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Three digits and a decimal prefix. */
function scaled(number, unit = "") {
  if (!Number.isFinite(number)) return "–";
  const rounded = Number(number.toPrecision(3));
  const power = Math.max(0, Math.min(6, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${" kMGTPE"[power].trim()}${unit}`.trim();
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const clippedStart = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);
