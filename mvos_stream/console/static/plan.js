// The rig from above and from the side, with the subject's samples and the volume's box.

import { byId, clamp, colour, element, pen, setText } from "./dom.js";

const MARGIN = 22;
const GRIP = matchMedia("(pointer: coarse)").matches ? 20 : 10;
const NAMED = 16; // cameras; more names would hide the plan
const AXES = ["x", "y", "z"];

// One projection. `axes` are the world's [axis, sign] that point right and up.
class Chart {
  constructor(canvas, plan) {
    [this.canvas, this.plan] = [canvas, plan];
    canvas.onpointermove = (event) =>
      (canvas.style.cursor = plan.isEditable && this.#gripped(event).length ? "move" : "");
    canvas.onpointerdown = (event) => plan.isEditable && this.#drag(event);
  }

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

  // The box's numbers that a pointer holds, each as [screen axis, number]: an edge's, a corner's, or inside all.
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
    listen("pointerup", () => end(true));
    listen("lostpointercapture", () => end(false));
  }
}

export class Plan {
  isDragged = false;
  dead = new Set();
  #isEditable = false;
  #state = null;
  #draft = null;
  #samples = new Float64Array();

  // `onChange` is called when the box that is shown has changed, and `apply(box)` to put one to use.
  constructor(onChange, apply) {
    [this.onChange, this.apply] = [onChange, apply];
    this.charts = ["plan", "side"].map((id) => new Chart(byId(id), this));
    this.inputs = ["lowest", "highest"].flatMap((end) =>
      AXES.map((axis) =>
        element("input", {
          type: "number",
          step: "any",
          ariaLabel: `${end} ${axis}`,
          onchange: () => this.#typed(),
        }),
      ),
    );
    this.labels = AXES.map(() => element("span"));
    byId("corners").append(
      ...AXES.flatMap((_, axis) => [this.labels[axis], this.inputs[axis], this.inputs[axis + 3]]),
    );
    byId("no-box").onclick = () => apply(null);
    new ResizeObserver(() => this.#draw()).observe(byId("plan"));
  }

  get box() {
    return this.#draft ?? this.#state?.box ?? this.#state?.bounds;
  }

  get isSet() {
    return Boolean(this.#draft ?? this.#state?.box);
  }

  get isEditable() {
    return this.#isEditable && Boolean(this.#state);
  }

  set isEditable(value) {
    [this.#isEditable, byId("box").hidden] = [value, !value];
    document.body.classList.toggle("boxing", value);
    if (value) document.querySelector("aside").scrollTop = 0;
    this.#show();
  }

  set samples(points) {
    this.#samples = points;
    this.#draw();
  }

  update(state, dead) {
    [this.#state, this.dead] = [state.plan ? state : null, dead];
    byId("no-box").disabled = !state.box;
    this.#show();
  }

  propose(box) {
    this.#draft = box;
    this.#show();
  }

  async endDrag(isKept) {
    const box = this.#draft;
    this.isDragged = false;
    if (box && isKept && (await this.apply(box)) && this.#state) this.#state.box = box;
    if (this.#draft === box) this.propose(null);
  }

  #typed() {
    if (this.inputs.some((input) => Number.isNaN(input.valueAsNumber))) return;
    this.propose(this.inputs.map((input) => input.valueAsNumber));
    this.endDrag(true);
  }

  #show() {
    for (const [number, input] of this.#state ? this.inputs.entries() : [])
      if (input !== document.activeElement || this.isDragged)
        input.value = Number(this.box[number].toPrecision(this.isSet ? 12 : 3));
    this.labels.forEach((label, axis) =>
      setText(label, [AXES[axis], this.#state?.plan.units].filter(Boolean).join(", ")),
    );
    this.#draw();
    this.onChange();
  }

  #draw() {
    if (!this.#state) return;
    const {
        up: [axis, sign],
        cameras,
      } = this.#state.plan,
      right = [(axis + 1) % 3, 1];
    this.charts[0].draw([right, [(axis + 2) % 3, sign]], cameras, this.#samples, this.box, true);
    if (this.isEditable) this.charts[1].draw([right, [axis, sign]], cameras, this.#samples, this.box, false);
  }
}
