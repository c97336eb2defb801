// The line to the console's server. It is dialled again whenever it is needed and down.

const PING_MS = 1000;
const SILENT_PINGS = 4; // counted, not timed, since a sleeping tab must not take its nap for a dead line

export class LostLink extends Error {}

export class Link {
  #socket = null;
  #opened = null;
  #waiting = new Map();
  #asked = 0;
  #unanswered = 0;

  constructor() {
    setInterval(() => {
      if (!this.#socket) return;
      if (++this.#unanswered > SILENT_PINGS) this.drop();
      else this.ask("ping").catch(() => {});
    }, PING_MS);
  }

  get isBusy() {
    return this.#waiting.size > 0;
  }

  // Resolves to the answer, whose `parts` are ArrayBuffers.
  async ask(ask, fields = {}) {
    if (!this.#socket) this.#dial();
    const socket = this.#socket,
      id = ++this.#asked;
    const answer = new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    this.#opened.then(() => socket === this.#socket && socket.send(JSON.stringify({ ...fields, ask, id })));
    return answer;
  }

  drop() {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = socket.onclose = socket.onmessage = null;
    socket.close();
    for (const { reject } of this.#waiting.values())
      reject(new LostLink("the connection to the console is lost"));
    this.#waiting.clear();
  }

  #dial() {
    const socket = new WebSocket(new URL("../socket", import.meta.url).href.replace(/^http/, "ws"));
    [this.#socket, this.#unanswered, socket.binaryType] = [socket, 0, "arraybuffer"];
    this.#opened = new Promise((resolve) => (socket.onopen = resolve));
    socket.onclose = () => this.drop();
    socket.onmessage = ({ data }) => this.#take(data);
  }

  #take(data) {
    let at = 4 + new DataView(data).getUint32(0, true);
    const answer = JSON.parse(new TextDecoder().decode(data.slice(4, at)));
    answer.parts = answer.parts.map((length) => data.slice(at, (at += length)));
    const { resolve, reject } = this.#waiting.get(answer.id);
    this.#waiting.delete(answer.id);
    this.#unanswered = 0;
    if (answer.error) reject(new Error(answer.error));
    else resolve(answer);
  }
}

export const decodeJpeg = (part) => createImageBitmap(new Blob([part], { type: "image/jpeg" }));
