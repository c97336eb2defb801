// The rig from above and from the side, with the subject's samples and the volume's box.

import { Chart } from "./chart.js";
import { byId, clamp, element, setText } from "./dom.js";

const AXES = ["x", "y", "z"];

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
    this.inputs = ["lowest", "highest"].flatMap((end, corner) =>
      AXES.map((axis, at) =>
        element("input", {
          type: "number",
          step: "any",
          ariaLabel: `${end} ${axis}`,
          onchange: () => this.#typed(3 * corner + at),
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

  // The other numbers are not read back from their fields, which round them.
  #typed(number) {
    const input = this.inputs[number],
      box = [...this.box];
    box[number] = input.valueAsNumber;
    input.blur(); // so that it shows what comes of this
    if (Number.isNaN(box[number])) return this.#show();
    this.propose(box);
    this.endDrag(true);
  }

  #show() {
    const { box } = this;
    for (const [number, input] of box ? this.inputs.entries() : []) {
      const extent = Math.abs(box[(number % 3) + 3] - box[number % 3]),
        decimals = clamp(3 - Math.floor(Math.log10(extent)), 0, 12);
      if (input !== document.activeElement || this.isDragged)
        input.value = Number(box[number].toFixed(decimals));
    }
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
