// A take's timeline and transport. A place counts the frames that the take has, from 0.

import { byId, clamp, colour, element, pen, setChildren, setText } from "./dom.js";

const THUMB = 6;

export class Timeline {
  #take = { count: 1, fps: 30, suspects: [], strokes: [], done: 0 };
  #place = 0;
  #playing = null; // when and where it began

  constructor(onMove) {
    this.onMove = onMove;
    byId("place").oninput = () => this.go(byId("place").valueAsNumber);
    byId("step-back").onclick = () => this.step(-1);
    byId("step-on").onclick = () => this.step(1);
    byId("play").onclick = () => this.toggle();
    byId("next-suspect").onclick = () => this.toSuspect(1);
    new ResizeObserver(() => this.#draw()).observe(byId("marks"));
  }

  get periodMs() {
    return this.#playing ? 1000 / this.#take.fps : Infinity;
  }

  // The place to show now. Playing keeps to the clock, so a slow machine skips frames.
  advance() {
    if (this.#playing) {
      const { at, place } = this.#playing;
      this.#set(place + Math.floor((performance.now() - at) / this.periodMs));
      if (this.#place === this.#take.count - 1) this.#play(false);
    }
    return this.#place;
  }

  go(place) {
    this.#play(false);
    this.#set(place);
    this.onMove();
  }

  step(by) {
    this.go(this.#place + by);
  }

  toggle() {
    if (!this.#playing && this.#place === this.#take.count - 1) this.#set(0);
    this.#play(!this.#playing);
    this.onMove();
  }

  toSuspect(direction) {
    const starts = this.#take.suspects.map(([first]) => first);
    const found =
      direction > 0
        ? starts.find((first) => first > this.#place)
        : starts.findLast((first) => first < this.#place);
    if (starts.length) this.go(found ?? starts.at(direction > 0 ? 0 : -1));
  }

  update(take) {
    this.#take = take;
    byId("place").max = take.count - 1;
    byId("next-suspect").disabled = !take.suspects.length;
    this.#set(this.#place);
    const lines = take.suspectLines.length
      ? take.suspectLines
      : [[null, take.done === take.count ? "None." : "None so far."]];
    setChildren(byId("suspects"), lines, ([place, text]) =>
      element("li", {}, place === null ? text : element("button", { onclick: () => this.go(place) }, text)),
    );
    this.#draw();
  }

  #play(isOn) {
    this.#playing = isOn ? { at: performance.now(), place: this.#place } : null;
    setText(byId("play"), isOn ? "Pause" : "Play");
  }

  #set(place) {
    byId("place").value = this.#place = clamp(place, 0, this.#take.count - 1);
  }

  #draw() {
    const { context, width, height } = pen(byId("marks")),
      { count, suspects, strokes, done } = this.#take;
    const xOf = (place) => clamp(THUMB / 2 + (place / Math.max(count - 1, 1)) * (width - THUMB), 0, width);
    const fill = (style, first, last, top, share) => {
      context.fillStyle = style;
      context.fillRect(
        xOf(first - 0.5),
        top * height,
        Math.max(xOf(last + 0.5) - xOf(first - 0.5), 2),
        share * height,
      );
    };
    const [back, line, warn, subject] = ["back", "line", "warn", "subject"].map(colour);
    fill(back, 0, count, 0.1, 0.8);
    if (done) fill(line, 0, done === count ? count : done - 1, 0.1, 0.8);
    for (const [first, last] of suspects) fill(warn, first, last, 0.55, 0.35);
    for (const place of strokes) fill(subject, place, place, 0.1, 0.35);
  }
}
