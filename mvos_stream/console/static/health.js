// The studio's health: the bar, the cameras' table and the latency.

import { byId, colour, element, pen, setChildren, setText } from "./dom.js";

const HISTORY_MS = 120_000;
const BREAK_MS = 3000; // a longer pause between two readings is a gap in the line
const fixed = (digits) => (value) => value?.toFixed(digits) ?? "–";
const AGREEMENT = [
  "agreement",
  "agree",
  "How well its mask agrees with the other views, from 0 to 1",
  fixed(2),
];
const COLUMNS = {
  live: [
    ["rate", "fps", "Frames a second that reach the node", fixed(1)],
    [
      "skew_ms",
      "skew ms",
      "How long after its instant a frame is taken",
      (ms) => fixed(0)(ms === null ? ms : Math.round(ms) + 0),
    ],
    ["dropped", "drops", "Frames that it left out, and instants that went on without it", fixed(0)],
    AGREEMENT,
  ],
  take: [AGREEMENT],
};

export const isDead = ({ state }) => ["absent", "silent", "late"].includes(state);
export const troubleOf = ({ state, faults }) =>
  isDead({ state })
    ? { absent: "no signal", silent: "stopped", late: "too late" }[state]
    : faults.join(", ").replaceAll("-", " ");

export function showBar(notices, calm, summary, isLost) {
  const more = notices.length > 1 ? `(1 of ${notices.length}) ` : "";
  byId("bar").className = isLost ? "lost" : notices.length ? "trouble" : "";
  document.body.classList.toggle("lost-link", isLost);
  setText(byId("notice"), notices.length ? more + notices[0] : calm);
  setText(byId("summary"), summary);
  setChildren(byId("notices"), notices, (text) => element("li", {}, text));
}

export function showCameras(kind, cameras) {
  const columns = COLUMNS[kind],
    {
      tHead,
      tBodies: [body],
    } = document.querySelector("#health table");
  setChildren(tHead, [kind], () =>
    element("tr", {}, element("th"), ...columns.map(([, text, title]) => element("th", { title }, text))),
  );
  setChildren(
    body,
    cameras.map(({ name }) => [name, kind]),
    ([name]) => element("tr", {}, element("td", { title: name }, name), ...columns.map(() => element("td"))),
  );
  for (const [at, camera] of cameras.entries()) {
    const row = body.rows[at];
    row.className = isDead(camera) ? "dead" : troubleOf(camera) ? "trouble" : "";
    row.cells[0].title = [camera.name, camera.size?.join("×")].filter(Boolean).join(", ");
    columns.forEach(([key, , , format], column) => setText(row.cells[column + 1], format(camera[key])));
  }
}

const readings = [];

export function showLatency(ms) {
  const now = performance.now();
  if (ms != null) readings.push({ at: now, ms });
  while (readings.length && readings[0].at < now - HISTORY_MS) readings.shift();
  setText(byId("latency-now"), ms == null ? "–" : `${Math.round(ms)} ms`);
  const { context, width, height } = pen(byId("latency"));
  const top = 50 * 2 ** Math.ceil(Math.log2(Math.max(50, ...readings.map((reading) => reading.ms)) / 50));
  const spanMs = Math.max(now - (readings[0]?.at ?? now), HISTORY_MS / 6);
  context.fillStyle = colour("dim");
  context.fillText(`${top} ms`, 5, 13);
  context.fillText(`${Math.round(spanMs / 1000)} s ago`, 5, height - 5);
  context.strokeStyle = colour("good");
  context.beginPath();
  for (const [number, { at, ms }] of readings.entries()) {
    const isJoined = number && at - readings[number - 1].at < BREAK_MS;
    context[isJoined ? "lineTo" : "moveTo"](
      width * (1 - (now - at) / spanMs),
      (height - 4) * (1 - ms / top) + 2,
    );
  }
  context.stroke();
}
