// The buttons and keys that do not belong to one part of the page.

import { byId, element, setChildren, setText } from "./dom.js";

const TOAST_MS = 5000;
let toastTimer;

export function toast(text, hasFailed = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: hasFailed ? "failed" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), hasFailed ? 2 * TOAST_MS : TOAST_MS);
}

// A row of buttons of which one is pressed, at first the first.
export function choice(kind, onChoose) {
  const buttons = [...document.querySelectorAll(`button[data-${kind}]`)];
  for (const button of buttons)
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      onChoose(button.dataset[kind]);
    };
  buttons[0].click();
}

// The views go on behind it, so the operator can see whether the stage is empty.
function confirmed(question, deed) {
  const dialog = byId("question"),
    buttons = dialog.querySelectorAll("button");
  [dialog.querySelector("p").textContent, buttons[1].textContent, dialog.returnValue] = [question, deed, ""];
  for (const button of buttons) button.onclick = () => dialog.close(button.value);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Boolean(dialog.returnValue))));
}

export function connectOrders(order, shownFrame) {
  const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";
  const asking = (id, question, deed) =>
    (byId(id).onclick = async () => (await confirmed(question, deed)) && order(id));
  asking(
    "plate",
    "Is the stage empty? The next frames become the plates, in place of the present ones.",
    "Take the plate",
  );
  asking("forget-plates", "Go back to the plates that the node was started with?", "Forget the plates");
  asking(
    "reset",
    "Have the engine forget the strokes and all that it has learned? Plates and volume stay.",
    "Reset",
  );
  byId("undo").onclick = () => order("undo");
  byId("record").onclick = () => order(isOn("record") ? "stop-recording" : "record");
  byId("export").onclick = () =>
    isOn("export") ? order("cancel-export") : order("export", { format: byId("format").value });
  byId("clear-strokes").onclick = () => order("clear-strokes", { frame: shownFrame() });
}

export function showControls({ kind, plan, undo, recording, take, saved, cameras, hasFixed, run, lost }) {
  const has = { rig: Boolean(plan), fixed: hasFixed, film: take?.count > 1, [kind]: true };
  for (const part of document.querySelectorAll("[data-needs]"))
    part.hidden = !part.dataset.needs.split(" ").every((need) => has[need]);
  Object.assign(byId("undo"), { disabled: !undo, title: undo ? `Undo ${undo} (Ctrl+Z)` : "" });
  setText(byId("saved"), saved.length ? `For mvos segment:\n${saved.join("\n")}` : "None yet.");

  const seconds = Math.floor(recording?.seconds ?? 0),
    clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  byId("record").setAttribute("aria-pressed", Boolean(recording?.running));
  setText(
    byId("record"),
    !recording?.running
      ? "Record"
      : !recording.begun
        ? "Starting…"
        : run && !lost
          ? `Stop ${clock}`
          : "Stop (no frames)",
  );
  byId("export").setAttribute("aria-pressed", take?.exported != null);
  setText(byId("export"), take?.exported == null ? "Export" : `Cancel ${Math.floor(100 * take.exported)}%`);
  setChildren(byId("format"), take?.formats ?? [], (name) => element("option", {}, name));

  const link = (path, name, text) =>
    element(
      "a",
      { href: `${path}/${encodeURIComponent(name.toWellFormed?.() ?? name)}`, target: "_blank" },
      text,
    );
  setChildren(
    byId("outputs"),
    cameras.map(({ name }) => name),
    (name) =>
      element(
        "li",
        {},
        element("span", {}, name),
        link("matte", name, "matte"),
        link("cutout", name, "cut-out"),
      ),
  );
}

// `actions` is by key. A button with `data-key` brings its own.
export function connectKeys(actions) {
  for (const button of document.querySelectorAll("[data-key]")) {
    button.title = `${button.title || button.textContent} (${button.dataset.key.toUpperCase()})`;
    actions[button.dataset.key] = () => button.offsetParent && button.click();
  }
  // Or the next key would go to what was last clicked: Space would press it again, or B choose a format.
  byId("format").onpointerdown = ({ target }) => (target.onchange = () => target.blur());
  addEventListener(
    "click",
    (event) => event.detail && event.target.closest("button, summary, [type=range]")?.blur(),
  );
  addEventListener("keydown", (event) => {
    const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
    const isTheirs = event.target.matches(
      `[type=number], select, dialog *, #size${key === " " ? ", button, summary" : ""}`,
    );
    if (isTheirs || event.altKey || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key](event);
  });
}
