// The operator's page. It asks for each picture only when it has shown the last.

import { Brush } from "./brush.js";
import { choice, connectKeys, connectOrders, showControls, toast } from "./controls.js";
import { byId, setText } from "./dom.js";
import { Grid } from "./grid.js";
import { isDead, showBar, showCameras, showLatency, troubleOf } from "./health.js";
import { decodeJpeg, Link, LostLink } from "./link.js";
import { Plan } from "./plan.js";
import { Timeline } from "./timeline.js";

const RETRY_MS = 1000;
const EAGER_MS = 1000; // after an order, pictures come at the full rate, however busy the node is
const OVERDUE_MS = 1200; // a live picture that has not come by then is called old

const link = new Link();
let state = null;
let picture = null; // the last one's facts
let mode;
let isOutdated = true; // the pictures are not those that the page wants now
let eagerUntil = 0;
let wake = () => {};

function refresh() {
  isOutdated = true;
  wake();
}

// Resolves to whether it was carried out.
async function order(ask, fields) {
  try {
    toast((await link.ask(ask, fields)).said);
    return true;
  } catch ({ message }) {
    toast(`Failed: ${message}.`, true);
    return false;
  } finally {
    eagerUntil = performance.now() + EAGER_MS;
    refresh();
  }
}

const timeline = new Timeline(refresh);
const brush = new Brush(order);
const plan = new Plan(showBox, (box) => order("box", { box }));
const grid = new Grid(
  () => {
    refresh();
    showBox();
  },
  (view, event) => {
    if (state.take && picture) timeline.go(picture.place);
    brush.begin(view, event);
    wake();
  },
);

let shownBox = null;
let isProjecting = false;

// One request at a time, for the box as it is by then.
async function showBox() {
  const cameras = [...grid.views.keys()],
    box = plan.isSet || plan.isEditable ? plan.box : null;
  const wanted = JSON.stringify([box, cameras, state?.plan?.moves && picture?.key]);
  if (isProjecting || wanted === shownBox) return;
  isProjecting = true;
  const answer = box ? await link.ask("box-lines", { box, cameras }).catch(() => null) : { lines: [] };
  const lines = new Map(answer?.lines);
  for (const view of grid.views.values()) view.edges.setAttribute("d", lines.get(view.name) ?? "");
  [isProjecting, shownBox] = [false, answer && wanted];
  if (answer) showBox();
}

function showHealth(cameras) {
  showCameras(state.kind, cameras);
  for (const camera of cameras) {
    const view = grid.views.get(camera.name);
    view?.mark(troubleOf(camera), isDead(camera), Boolean(state.stuck) || view.run < state.run);
  }
}

function showState(news) {
  state = news.lost ? { cameras: [], ...state, ...news } : news;
  const { kind, cameras, notices, lost = false } = state;
  document.title = `${notices.length ? "⚠ " : ""}${state.title} · mvos console`;
  showControls(state);
  if (!state.plan && (brush.isInHand || plan.isEditable)) document.querySelector("[data-tool=look]").click();
  showBar(notices, state.calm, lost ? "" : state.summary, lost);
  if (kind === "live") showLatency(lost ? null : state.latencyMs);
  else timeline.update(state.take);
  grid.list(cameras);
  showHealth(cameras);
  plan.update(state, new Set(cameras.filter(isDead).map(({ name }) => name)));
}

async function showPicture(facts, [samples, ...files]) {
  const bitmaps = await Promise.all(files.map(decodeJpeg));
  // Another frame of a take may have been on its way as the pen came down.
  if (state?.take && brush.view && brush.view.frame !== facts.index) return;
  picture = facts;
  grid.resize(facts.views.map(({ camera, size }) => [camera, size]));
  // Live, a missing view keeps its last picture until it is flagged. In a take that is another frame's.
  for (const view of "place" in facts ? grid.views.values() : [])
    if (!facts.views.some(({ camera }) => camera === view.name)) view.clear();
  facts.views.forEach(({ camera }, at) =>
    grid.views.get(camera)?.show(bitmaps[at], facts.index, facts.key[0]),
  );
  if (state) showHealth((state.cameras = facts.cameras ?? state.cameras));
  plan.samples = new Float64Array(samples);
  setText(byId("frame"), `frame ${facts.index}`);
  showBox();
}

// Returns how long to wait until the next look.
async function look() {
  const began = performance.now(),
    fresh = isOutdated;
  isOutdated = false;
  const answer = await link.ask("look", {
    views: grid.wanted,
    mode,
    fresh,
    have: fresh ? null : picture?.key,
    place: timeline.advance(),
    pen: brush.view?.name,
    eager: Boolean(brush.view) || began < eagerUntil,
  });
  const due = Math.min(performance.now() + answer.pauseMs, began + timeline.periodMs);
  if (answer.picture) await showPicture(answer.picture, answer.parts);
  if (answer.state) showState(answer.state);
  return due - performance.now();
}

async function watch() {
  for (;;) {
    let pauseMs = RETRY_MS;
    const overdue = setTimeout(() => {
      if (state?.kind !== "live" || document.body.classList.contains("lost-link")) return;
      showBar(["No answer from the node or the console: the pictures are old."], "", "", true);
      isOutdated = true;
    }, OVERDUE_MS);
    try {
      if (!document.hidden) pauseMs = await look();
      else if (!link.isBusy) link.drop();
    } catch (error) {
      const notice =
        error instanceof LostLink
          ? "The connection to the console is lost. Trying again."
          : `${error.message}.`;
      showBar([notice], "", "", true);
      picture = null;
      isOutdated = false;
    }
    clearTimeout(overdue);
    if (!isOutdated || document.hidden) await new Promise((resolve) => setTimeout((wake = resolve), pauseMs));
  }
}

choice("mode", (chosen) => {
  mode = chosen;
  refresh();
});
choice("tool", (tool) => {
  brush.tool = tool;
  grid.canDraw = brush.isInHand;
  plan.isEditable = tool === "box";
});
connectOrders(order, () => picture?.index);
const stride = (event) => (event.shiftKey ? 10 : 1);
const inTake = (act) => (event) => state?.take && !brush.view && act(event);
connectKeys({
  escape: () => brush.view || plan.isDragged || grid.enlarge(null),
  "ctrl+z": (event) => event.shiftKey || event.repeat || byId("undo").click(),
  "[": () => brush.widen(-3),
  "]": () => brush.widen(3),
  " ": inTake(() => timeline.toggle()),
  arrowleft: inTake((event) => timeline.step(-stride(event))),
  arrowright: inTake((event) => timeline.step(stride(event))),
  home: inTake(() => timeline.go(0)),
  end: inTake(() => timeline.go(Infinity)),
  p: inTake(() => timeline.toSuspect(-1)),
});
document.addEventListener("visibilitychange", refresh);
watch();
