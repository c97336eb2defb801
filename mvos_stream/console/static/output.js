// One camera's matte or cut-out, for a mixer. It may be on air, so trouble shows only in the title.

import { sleep } from "./dom.js";
import { decodeJpeg, Link } from "./link.js";

const RETRY_MS = 500;
const OVERDUE_MS = 1200; // the console says so after a second without masks, unless it hangs itself
const [kind, camera] = location.pathname.split("/").slice(-2).map(decodeURIComponent);
const canvas = document.querySelector("canvas"),
  context = canvas.getContext("2d"),
  link = new Link();
let drawn = [0, 0, 0, 0];

// White, with the matte as its alpha. The runs are those of the stream's protocol.
function matteOf(runs, isSoft, width, height) {
  const count = runs.byteLength / (isSoft ? 5 : 4);
  const lengths = new Uint32Array(runs, 0, count),
    levels = new Uint8Array(runs, 4 * count);
  const image = new ImageData(width, height),
    pixels = new Uint32Array(image.data.buffer);
  for (let run = 0, at = 0; run < count; at += lengths[run++]) {
    const level = isSoft ? levels[run] : 255 * (run % 2);
    if (level) pixels.fill((level << 24) | 0xffffff, at, at + lengths[run]);
  }
  return image;
}

async function show({ size, box, soft, capturedMs, parts: [runs, colours] = [] }) {
  const bitmap = colours && (await decodeJpeg(colours));
  if (size && String(size) !== String([canvas.width, canvas.height])) [canvas.width, canvas.height] = size;
  context.clearRect(...drawn);
  if (box) context.putImageData(matteOf(runs, soft, box[2], box[3]), box[0], box[1]);
  if (bitmap) {
    context.globalCompositeOperation = "source-atop";
    context.drawImage(bitmap, box[0], box[1]);
    bitmap.close();
  }
  drawn = box ?? drawn;
  if (size) canvas.dataset.delayMs = Math.round(Date.now() - capturedMs);
}

function entitle(trouble) {
  const title = `${camera} ${kind}${trouble ? `: ${trouble}` : ""}`;
  if (document.title !== title) document.title = title;
}

const ask = () => link.ask("output", { camera, cutout: kind === "cutout" }).catch((error) => ({ error }));

document.documentElement.className = kind;
for (let next = ask(); ;) {
  const overdue = setTimeout(show, OVERDUE_MS, {});
  const answer = await next;
  clearTimeout(overdue);
  next = answer.error ? sleep(RETRY_MS).then(ask) : ask(); // it travels while this one is drawn
  entitle(answer.error?.message ?? (answer.size ? "" : "no masks are coming"));
  await show(answer);
}
