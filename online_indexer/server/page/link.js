// The stream to the server. It keeps the latest snapshot and the sound since, so that it can go on after any loss.

const SNAPSHOT_SECONDS = 10;
const SILENCE_SECONDS = 25; // without even a snapshot, after which the server counts as lost
const MAX_WAITING_SECONDS = 600;
const FATAL_CODES = [1008, 1009, 1011];

const seconds = () => performance.now() / 1000;
const hex = (text) => Array.from(new TextEncoder().encode(text), (b) => b.toString(16).padStart(2, "0")).join("");

// `onState` gets "connected", "lost", "overdue" (too much sound waits), "finished", or "failed" and the cause.
export class Link {
  #frames = []; // the sound since the snapshot
  #snapshot = { at: 0, data: null, mark: 0 };
  #socket = null;
  #open = false;
  #finishing = false;
  #over = false;
  #failures = 0;
  #askedAt = 0;
  #heardAt = 0;
  #samples = 0;

  constructor(rate, token, meeting, onState) {
    Object.assign(this, { rate, token, meeting, onState });
    this.watchdog = setInterval(() => this.#watch(), 1000);
    this.#connect();
  }

  get seconds() {
    return this.#samples / this.rate;
  }

  send(frame) {
    if (this.#over || this.#finishing) return;
    this.#frames.push({ start: this.#samples, frame });
    this.#samples += frame.length;
    if (this.seconds - this.#snapshot.at > MAX_WAITING_SECONDS) {
      this.finish();
      this.onState("overdue");
    } else if (this.#open) {
      this.#socket.send(frame);
      if (this.seconds - this.#askedAt >= SNAPSHOT_SECONDS) this.#ask();
    }
  }

  finish() {
    if (this.#open && !this.#finishing) this.#say({ type: "finish" });
    this.#finishing = true;
  }

  abandon() {
    this.#over = true;
    this.#frames = [];
    clearInterval(this.watchdog);
    this.#hangUp();
  }

  #connect() {
    if (this.#over) return;
    const url = new URL(`v1/listen?rate=${this.rate}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url, ["online-indexer", ...(this.token ? [`token.${hex(this.token)}`] : [])]);
    this.#heardAt = seconds();
    let [cause, rewound] = [null, false];
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.#heardAt = seconds();
      if (message.type === "start") return this.#begin(message);
      if (message.type === "error") return (cause = message.message);
      if (message.type === "snapshot" && message.at < this.#snapshot.at) return; // made before the resume arrived
      if (!rewound) this.meeting.rewind(this.#snapshot.mark, this.#snapshot.at); // only now that the resume has worked
      rewound = true;
      this.#failures = 0;
      if (message.type === "snapshot") this.#keep(message);
      else this.meeting.apply(message);
    };
    this.#socket.onclose = ({ code, reason }) => {
      if (code !== 1000 && !FATAL_CODES.includes(code)) return this.#lose();
      this.abandon();
      this.onState(code === 1000 ? "finished" : "failed", cause ?? reason);
    };
  }

  #begin(start) {
    this.meeting.start ??= start;
    this.#open = true;
    if (this.#snapshot.data) this.#say({ type: "resume", data: this.#snapshot.data });
    const from = Math.round(this.#snapshot.at * this.rate);
    for (const { start, frame } of this.#frames) this.#socket.send(frame.subarray(Math.max(0, from - start)));
    if (this.#finishing) this.#say({ type: "finish" });
    else if (this.seconds - this.#snapshot.at >= SNAPSHOT_SECONDS) this.#ask();
    this.onState("connected");
  }

  #keep({ at, data }) {
    this.#snapshot = { at, data, mark: this.meeting.mark };
    this.#frames = this.#frames.filter(({ start, frame }) => start + frame.length > Math.round(at * this.rate));
  }

  #ask() {
    this.#askedAt = this.seconds;
    this.#say({ type: "snapshot" });
  }

  #say(message) {
    this.#socket.send(JSON.stringify(message));
  }

  #watch() {
    const patience = this.#finishing && this.#open ? 4 * SILENCE_SECONDS : SILENCE_SECONDS; // the last words are slow
    if (this.#socket && seconds() - this.#heardAt > patience) this.#lose();
  }

  #lose() {
    this.#hangUp();
    this.onState("lost");
    setTimeout(() => this.#connect(), Math.min(3000, 300 * 2 ** this.#failures++) * (0.5 + Math.random()));
  }

  #hangUp() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    [this.#socket, this.#open] = [null, false];
  }
}
