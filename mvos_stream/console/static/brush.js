// A line under the pointer, in the frame's own pixels.

import { byId, clamp, colour, svgElement } from "./dom.js";

const MAX_POINTS = 1000;
const STEP_PX = 2; // on the screen, between points
const LINGER_MS = 350; // the ink stays until the masks have followed

export class Brush {
  view = null; // under the pen
  #tool = null;
  #sizes = { stroke: 10, ignore: 36 }; // on the screen

  // `send(ask, fields)` resolves when the line has been dealt with.
  constructor(send) {
    this.send = send;
    byId("size").oninput = () => (this.#sizes[this.#ask] = byId("size").valueAsNumber);
  }

  get #ask() {
    return { subject: "stroke", background: "stroke", ignore: "ignore", erase: "ignore" }[this.#tool];
  }

  get isInHand() {
    return Boolean(this.#ask);
  }

  set tool(tool) {
    this.#tool = tool;
    byId("size").disabled = !this.isInHand;
    byId("size").value = this.#sizes[this.#ask ?? "stroke"];
  }

  widen(by) {
    if (!this.isInHand) return;
    byId("size").value = byId("size").valueAsNumber + by;
    byId("size").oninput();
  }

  begin(view, down) {
    if (this.view || down.button !== 0 || view.frame === null) return;
    const [ask, tool, surface] = [this.#ask, this.#tool, view.element];
    const width = clamp(Math.round((this.#sizes[ask] * view.size[0]) / view.width), 1, 4096);
    const ink = view.overlay.appendChild(
      svgElement("path", { class: "ink", stroke: colour(tool), "stroke-width": width }),
    );
    const over = new AbortController(),
      listen = (on, type, act) => on.addEventListener(type, act, { signal: over.signal });
    let points = [];

    const add = (event) => {
      if (event.pointerId !== down.pointerId) return;
      const box = surface.getBoundingClientRect(),
        scale = view.size[0] / box.width;
      const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((px, axis) =>
        clamp(Math.floor(px * scale), -width, view.size[axis] + width),
      );
      const last = points.at(-1);
      if (last && Math.hypot(x - last.x, y - last.y) < STEP_PX * scale) return;
      if (points.length === MAX_POINTS) points = points.filter((_, at) => at % 2 === 0);
      points.push({ x, y, seen: view.frame });
      ink.setAttribute("d", `M${points.map((point) => `${point.x + 0.5} ${point.y + 0.5}`).join("L")}h0`);
    };
    const end = async (isKept) => {
      over.abort();
      const column = (key) => points.map((point) => point[key]);
      const sent =
        isKept &&
        this.send(ask, {
          camera: view.name,
          tool,
          width,
          x: column("x"),
          y: column("y"),
          seen: column("seen"),
        });
      this.view = null;
      setTimeout(() => ink.remove(), (await sent) ? LINGER_MS : 0);
    };

    this.view = view;
    surface.setPointerCapture(down.pointerId);
    listen(surface, "pointermove", add);
    listen(surface, "pointerup", (event) => event.pointerId === down.pointerId && end(true));
    listen(window, "lostpointercapture", (event) => event.pointerId === down.pointerId && end(false));
    listen(
      window,
      "pointerdown",
      (event) => event.pointerId !== down.pointerId && event.pointerType === down.pointerType && end(false),
    ); // a pinch
    listen(window, "keydown", (event) => event.key === "Escape" && end(false));
    add(down);
  }
}
