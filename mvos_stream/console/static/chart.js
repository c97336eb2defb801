// The plan along one axis, and dragging the box in it.

import { clamp, colour, pen } from "./dom.js";

const MARGIN = 22;
const GRIP = matchMedia("(pointer: coarse)").matches ? 20 : 10;
const NAMED = 16; // cameras; more names would hide the plan

export class Chart {
  constructor(canvas, plan) {
    [this.canvas, this.plan] = [canvas, plan];
    canvas.onpointermove = (event) =>
      (canvas.style.cursor = plan.isEditable && this.#gripped(event).length ? "move" : "");
    canvas.onpointerdown = (event) => plan.isEditable && this.#drag(event);
  }

  // `axes` are the world's [axis, sign] that point right and up.
  draw(axes, cameras, samples, box, isNamed) {
    const { context, width, height } = pen(this.canvas);
    if (!width) return;
    if (!this.plan.isDragged)
      this.#fit(axes, [...cameras.map(({ at }) => at), box.slice(0, 3), box.slice(3)], width, height);
    context.fillStyle = colour("good");
    for (let at = 0; at < samples.length; at += 3) {
      const [x, y] = this.#onCanvas(samples.subarray(at));
      context.fillRect(x - 0.75, y - 0.75, 1.5, 1.5);
    }
    const [text, dim, bad] = ["text", "dim", "bad"].map(colour),
      labels = [];
    for (const { name, at, toward } of cameras) {
      const [x, y] = this.#onCanvas(at),
        [across, up] = axes.map(([axis, sign]) => sign * toward[axis]);
      const angle = Math.atan2(-up, across);
      context.fillStyle = this.plan.dead.has(name) ? bad : text;
      context.beginPath();
      context.moveTo(x, y);
      context.arc(x, y, 6 + 8 * Math.hypot(across, up), angle - 0.45, angle + 0.45);
      context.fill();
      if (!isNamed || cameras.length > NAMED) continue;
      const label = name.length > 12 ? `${name.slice(0, 11)}…` : name,
        half = context.measureText(label).width / 2;
      const [middle, base] = [clamp(x - 16 * across, half + 2, width - half - 2), y + (up > 0 ? 14 : -6)];
      if (
        labels.some(
          (other) => Math.abs(other.middle - middle) < other.half + half && Math.abs(other.base - base) < 11,
        )
      )
        continue;
      labels.push({ middle, base, half });
      context.fillStyle = dim;
      context.fillText(label, middle - half, base);
    }
    this.#drawBox(context, box);
  }

  #drawBox(context, box) {
    const [[left, top], [right, bottom]] = [box.slice(0, 3), box.slice(3)].map((corner) =>
      this.#onCanvas(corner),
    );
    context.strokeStyle = context.fillStyle = colour(
      this.plan.isSet || this.plan.isEditable ? "box" : "line",
    );
    context.setLineDash(this.plan.isSet ? [] : [4, 4]);
    context.strokeRect(left, top, right - left, bottom - top);
    for (const x of this.plan.isEditable ? [left, right] : [])
      for (const y of [top, bottom]) context.fillRect(x - 4, y - 4, 8, 8);
  }

  #fit(axes, points, width, height) {
    const ranges = axes.map(([axis]) =>
      [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))),
    );
    this.scale = Math.min(
      ...[width, height].map((side, at) => (side - 2 * MARGIN) / (ranges[at][1] - ranges[at][0])),
    );
    this.steps = axes.map(([axis, sign], at) => {
      const perUnit = (at ? -sign : sign) * this.scale;
      return {
        axis,
        perUnit,
        origin: [width, height][at] / 2 - (perUnit * (ranges[at][0] + ranges[at][1])) / 2,
      };
    });
  }

  #onCanvas(point) {
    return this.steps.map(({ axis, perUnit, origin }) => origin + perUnit * point[axis]);
  }

  // The box's numbers that a pointer holds, as [screen axis, number]: an edge's, a corner's, or inside all.
  #gripped({ offsetX, offsetY }) {
    const all = [],
      held = [];
    for (const [on, { axis, perUnit, origin }] of this.steps.entries()) {
      const [low, high] = [axis, axis + 3].map(
        (number) => origin + perUnit * this.plan.box[number] - [offsetX, offsetY][on],
      );
      const near = Math.min(Math.abs(low), Math.abs(high)),
        isInside = low * high < 0;
      if (!isInside && near > GRIP) return [];
      if (!isInside || near < Math.min(GRIP, Math.abs(high - low) / 4))
        held.push([on, near === Math.abs(low) ? axis : axis + 3]);
      all.push([on, axis], [on, axis + 3]);
    }
    return held.length ? held : all;
  }

  #drag(down) {
    const held = this.#gripped(down),
      start = this.plan.box,
      over = new AbortController();
    if (!held.length || down.button !== 0 || this.plan.isDragged) return;
    const decimals = Math.max(0, Math.ceil(Math.log10(this.scale))); // as fine as a pixel
    const listen = (type, act) =>
      this.canvas.addEventListener(type, (event) => event.pointerId === down.pointerId && act(event), {
        signal: over.signal,
      });
    const end = (isKept) => {
      over.abort();
      this.plan.endDrag(isKept);
    };
    this.plan.isDragged = true;
    this.canvas.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      const box = [...start],
        moved = [event.clientX - down.clientX, event.clientY - down.clientY];
      for (const [on, number] of held) box[number] += moved[on] / this.steps[on].perUnit;
      const rounded = box.map((value) => Number(value.toFixed(decimals)));
      this.plan.propose(
        [Math.min, Math.max].flatMap((end) => [0, 1, 2].map((axis) => end(rounded[axis], rounded[axis + 3]))),
      );
    });
    addEventListener("keydown", (event) => event.key === "Escape" && end(false), { signal: over.signal });
    listen("pointerup", () => end(true));
    listen("lostpointercapture", () => end(false));
  }
}
