// The stream to the server. It keeps the latest snapshot and the sound since, so that it can go on after any loss.

import { Backlog } from "./backlog.js";

// In seconds:
const SNAPSHOT_EVERY = 10;
const PING_EVERY = 1;
const STALLED_AFTER = 3; // without an answer
const LOST_AFTER = 25;
const LAST_WORDS = 100; // that the end of a stream may take
const MAX_WAITING = 600; // of sound

const FATAL_CODES = [1008, 1009, 1011];

const now = () => performance.now() / 1000;
const hex = (text) => Array.from(new TextEncoder().encode(text), (b) => b.toString(16).padStart(2, "0")).join("");

// `onState` gets "connected", "stalled", "lost", "overdue" (too much sound waits), "finished", or "failed" and why.
export class Link {
  #snapshot = { at: 0, data: null, mark: 0 };
  #socket = null;
  #open = false;
  #stalled = false;
  #finishing = false;
  #over = false;
  #failures = 0;
  #snapshotAskedAt = 0; // these two are stream times
  #pingedAt = 0;
  #waitingSince = null; // on the clock, while the server owes an answer
  #told = new Set(); // the speakers whose names were sent on this socket

  constructor({ rate, channels }, token, meeting, onState) {
    Object.assign(this, { token, meeting, onState, backlog: new Backlog(rate, channels) });
    this.watchdog = setInterval(() => this.#watch(), 500);
    this.#connect();
  }

  get seconds() {
    return this.backlog.seconds;
  }

  // The stream time from which the sound is kept. What the server says of it is not final until the stream ends.
  get keptSince() {
    return this.#snapshot.at;
  }

  send(frame) {
    if (this.#over || this.#finishing) return;
    this.backlog.add(frame);
    if (this.#open) this.#socket.send(frame);
    if (this.seconds - this.#snapshot.at > MAX_WAITING) {
      this.finish();
      this.onState("overdue");
    } else if (this.#open) this.#checkIn();
  }

  // The server keeps speakers with different names apart.
  tellNames() {
    if (this.#open && !this.#finishing) this.#sendNames();
  }

  finish() {
    if (this.#open && !this.#finishing) this.#ask({ type: "finish" });
    this.#finishing = true;
  }

  close() {
    this.#over = true;
    clearInterval(this.watchdog);
    this.#hangUp();
  }

  #connect() {
    if (this.#over) return;
    const { rate, channels } = this.backlog;
    const url = new URL("v1/listen", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    // The sound never pauses, so a pause is the network's, and must not end a turn.
    url.search = `rate=${rate}&flush_after=inf${channels > 1 ? `&channels=${channels}&channel_mode=separate` : ""}`;
    this.#socket = new WebSocket(url, ["online-indexer", ...(this.token ? [`token.${hex(this.token)}`] : [])]);
    this.#waitingSince = now();
    let [cause, rewound] = [null, false];
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.#answered();
      if (message.type === "start") return this.#begin(message);
      if (message.type === "error") return (cause = message.message);
      if (message.type === "snapshot" && message.at < this.#snapshot.at) return; // made before the resume arrived
      if (!rewound) this.meeting.rewind(this.#snapshot.mark, this.#snapshot.at); // only now that the resume has worked
      rewound = true;
      this.#failures = 0;
      if (message.type === "snapshot") this.#keep(message);
      else if (message.type !== "pong") this.meeting.apply(message);
      if (message.type === "speaker") this.tellNames();
    };
    this.#socket.onclose = ({ code, reason }) => {
      if (code !== 1000 && !FATAL_CODES.includes(code)) return this.#lose();
      this.close();
      if (code === 1000) this.backlog.forgetBefore(Infinity);
      this.onState(code === 1000 ? "finished" : "failed", cause ?? reason);
    };
  }

  #begin(start) {
    // Without a snapshot the stream begins again, perhaps on a server with another engine.
    if (!this.#snapshot.data) this.meeting.start = { ...start, started_at: (this.meeting.start ?? start).started_at };
    [this.#open, this.#told] = [true, new Set()];
    if (this.#snapshot.data) this.#say({ type: "resume", data: this.#snapshot.data });
    this.#sendNames();
    for (const frame of this.backlog.since(this.#snapshot.at)) this.#socket.send(frame);
    this.#snapshotAskedAt = this.#snapshot.at;
    if (this.#finishing) this.#ask({ type: "finish" });
    else this.#checkIn();
    this.onState("connected");
  }

  #sendNames() {
    for (const [speaker, name] of this.meeting.namesForServer()) {
      if (!this.#told.has(speaker)) this.#say({ type: "name", speaker, name, wait: true });
      this.#told.add(speaker);
    }
  }

  #keep({ at, data }) {
    this.#snapshot = { at, data, mark: this.meeting.mark };
    this.backlog.forgetBefore(at);
  }

  #checkIn() {
    if (this.seconds - this.#snapshotAskedAt >= SNAPSHOT_EVERY) {
      this.#snapshotAskedAt = this.seconds;
      this.#ask({ type: "snapshot" });
    } else if (this.seconds - this.#pingedAt >= PING_EVERY) {
      this.#pingedAt = this.seconds;
      this.#ask({ type: "ping" });
    }
  }

  #ask(message) {
    this.#waitingSince ??= now();
    this.#say(message);
  }

  #say(message) {
    this.#socket.send(JSON.stringify(message));
  }

  #answered() {
    this.#waitingSince = this.#finishing ? now() : null;
    if (this.#stalled && this.#open) this.onState("connected");
    this.#stalled = false;
  }

  #watch() {
    if (!this.#socket || this.#waitingSince === null) return;
    const waited = now() - this.#waitingSince;
    if (waited > (this.#finishing && this.#open ? LAST_WORDS : LOST_AFTER)) this.#lose();
    else if (waited > STALLED_AFTER && !this.#stalled) {
      this.#stalled = true;
      this.onState("stalled");
    }
  }

  #lose() {
    this.#hangUp();
    this.onState("lost");
    setTimeout(() => this.#connect(), Math.min(3000, 300 * 2 ** this.#failures++) * (0.5 + Math.random()));
  }

  #hangUp() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    [this.#socket, this.#open, this.#stalled] = [null, false, false];
  }
}
