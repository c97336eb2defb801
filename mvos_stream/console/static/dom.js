// Whatever comes from the studio is set as text, never parsed as markup.

export const byId = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// These two leave the page alone when nothing has changed, which spares a layout and keeps the focus.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const listed = new WeakMap();
export function setChildren(parent, items, make) {
  const key = JSON.stringify(items);
  if (listed.get(parent) !== key) parent.replaceChildren(...items.map(make));
  listed.set(parent, key);
}

// A cleared canvas whose units are CSS pixels.
export function pen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = "11px system-ui, sans-serif";
  return { context, width, height };
}
