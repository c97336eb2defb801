// The views: all alike, or one large with the others beside it.

import { byId, element, setText, svgElement } from "./dom.js";

const GAP = 4;
const PER_PAGE = 36;
const TINY_PX = 150;
// The share of the room that so many views keep beside a large one.
const stripFor = (count) => (count > 8 ? 0.36 : 0.26);

class View {
  frame = null; // the number of the one that is shown
  run = Infinity; // that it is of; a later one has a higher number
  size = [16, 9];
  width = 0; // on the screen, in CSS pixels

  constructor(name) {
    this.name = name;
    this.canvas = element("canvas", { width: 0, height: 0 });
    this.overlay = svgElement("svg", { preserveAspectRatio: "none" });
    this.edges = this.overlay.appendChild(svgElement("path", { class: "edges" }));
    this.label = element("button", { className: "name", title: "Enlarge or shrink" }, name);
    this.flag = element("figcaption", { className: "flag" });
    this.element = element("figure", { className: "view" }, this.canvas, this.overlay, this.label, this.flag);
    this.element.dataset.camera = name;
  }

  // Returns whether it has changed.
  resize(size) {
    if (!size || String(size) === String(this.size)) return false;
    this.size = size;
    this.overlay.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
    return true;
  }

  show(bitmap, frame, run) {
    const { canvas } = this;
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height)
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    canvas.getContext("bitmaprenderer", { alpha: false }).transferFromImageBitmap(bitmap);
    this.run = run;
    this.frame = this.element.dataset.frame = frame;
  }

  clear() {
    this.canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
    [this.canvas.width, this.canvas.height, this.frame] = [0, 0, null];
  }

  mark(text, isDead, isOld) {
    setText(this.flag, text);
    this.element.classList.toggle("dead", isDead);
    this.element.classList.toggle("old", isOld);
  }

  place({ left, top, width, height }) {
    const scale = Math.max(0, Math.min((width - GAP) / this.size[0], (height - GAP) / this.size[1]));
    const [across, down] = this.size.map((side) => Math.floor(side * scale));
    const box = {
      left: left + (width - across) / 2,
      top: top + (height - down) / 2,
      width: across,
      height: down,
    };
    for (const [side, px] of Object.entries(box)) this.element.style[side] = `${Math.round(px)}px`;
    this.element.classList.toggle("tiny", across < TINY_PX);
    this.width = across;
  }
}

// Cells of one shape, as large as fit, in the middle of an area.
function cells(count, aspect, { left, top, width, height }) {
  const widthIn = (columns) => Math.min(width / columns, (height / Math.ceil(count / columns)) * aspect);
  const choices = Array.from({ length: count }, (_, less) => less + 1);
  const columns = choices.reduce((best, other) => (widthIn(other) > widthIn(best) ? other : best), 1);
  const [across, down] = [widthIn(columns), widthIn(columns) / aspect];
  return choices.map((_, at) => ({
    left: left + (width - columns * across) / 2 + (at % columns) * across,
    top: top + (height - Math.ceil(count / columns) * down) / 2 + Math.floor(at / columns) * down,
    width: across,
    height: down,
  }));
}

// The area for a large view, and that for the others: to its right or below it, whichever leaves it larger.
function split({ width, height }, aspect, strip) {
  const beside = Math.min(width * (1 - strip), height * aspect);
  const above = Math.min(height * (1 - strip), width / aspect);
  return beside >= above * aspect
    ? [
        { left: 0, top: 0, width: beside, height },
        { left: beside, top: 0, width: width - beside, height },
      ]
    : [
        { left: 0, top: 0, width, height: above },
        { left: 0, top: above, width, height: height - above },
      ];
}

export class Grid {
  views = new Map(); // those on this page of cameras
  large = null;
  #cameras = [];
  #page = 0;
  #canDraw = false;

  // `onChange` is called when other pictures are needed, and `onDraw` when a pointer comes down to draw.
  constructor(onChange, onDraw) {
    [this.onChange, this.onDraw] = [onChange, onDraw];
    new ResizeObserver(() => this.layOut()).observe(byId("views"));
    byId("earlier").onclick = () => this.#turnTo(this.#page - 1);
    byId("later").onclick = () => this.#turnTo(this.#page + 1);
  }

  set canDraw(value) {
    this.#canDraw = value;
    for (const view of this.views.values())
      view.element.classList.toggle("drawable", value && (!this.large || this.large === view));
  }

  get wanted() {
    const density = Math.min(devicePixelRatio, 1.5); // more would cost the node, and show little
    return [...this.views.values()].map(({ name, width }) => ({
      camera: name,
      width: Math.max(16, Math.round(width * density)),
    }));
  }

  list(cameras) {
    const names = (some) => JSON.stringify(some.map(({ name }) => name));
    const isOther = names(cameras) !== names(this.#cameras);
    this.#cameras = cameras;
    if (isOther) this.#turnTo(Math.min(this.#page, Math.max(0, Math.ceil(cameras.length / PER_PAGE) - 1)));
    else this.resize(cameras.map(({ name, size }) => [name, size]));
  }

  resize(sizes) {
    if (sizes.filter(([name, size]) => this.views.get(name)?.resize(size)).length) this.layOut();
  }

  enlarge(view) {
    this.large = view === this.large ? null : view;
    this.layOut();
  }

  layOut() {
    const area = { left: 0, top: 0, width: byId("views").clientWidth, height: byId("views").clientHeight };
    const aspectOf = ({ size }) => size[0] / size[1];
    const small = [...this.views.values()].filter((view) => view !== this.large);
    const [first, rest] =
      this.large && small.length ? split(area, aspectOf(this.large), stripFor(small.length)) : [area, area];
    const aspect = small.map(aspectOf).sort((one, other) => one - other)[small.length >> 1];
    this.large?.place(first);
    cells(small.length, aspect, rest).forEach((cell, at) => small[at].place(cell));
    for (const view of this.views.values()) view.element.classList.toggle("large", view === this.large);
    this.canDraw = this.#canDraw;
    this.onChange();
  }

  #turnTo(page) {
    const all = this.#cameras,
      first = page * PER_PAGE,
      some = all.slice(first, first + PER_PAGE);
    this.#page = page;
    this.views = new Map(some.map(({ name }) => [name, this.views.get(name) ?? this.#newView(name)]));
    for (const { name, size } of some) this.views.get(name).resize(size);
    if (!this.views.has(this.large?.name)) this.large = null;
    byId("views").replaceChildren(...[...this.views.values()].map((view) => view.element));
    byId("pager").hidden = all.length <= PER_PAGE;
    [byId("earlier").disabled, byId("later").disabled] = [!page, first + PER_PAGE >= all.length];
    setText(
      byId("pager").querySelector("span"),
      `Cameras ${first + 1} to ${first + some.length} of ${all.length}`,
    );
    this.layOut();
  }

  #newView(name) {
    const view = new View(name);
    const draws = (event) => view.element.classList.contains("drawable") && event.target !== view.label;
    view.element.onpointerdown = (event) => draws(event) && this.onDraw(view, event);
    view.element.onclick = (event) => draws(event) || this.enlarge(view);
    return view;
  }
}
