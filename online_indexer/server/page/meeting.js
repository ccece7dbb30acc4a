// What has been heard: a fold over the server's events. The user's names stay here, and join the log as edits.

const JOIN_SECONDS = 0.05; // labels this close are one stretch
const REACH_SECONDS = 2; // a turn further from a word says nothing about it

export class Meeting {
  start = null;
  #events = []; // all but the labels, as in a log
  #given = new Map(); // the user's names
  #known = new Map(); // those from the server's library

  constructor() {
    this.#refold();
  }

  get mark() {
    return this.#events.length;
  }

  apply(event) {
    if (event.type !== "label") this.#events.push(event);
    this.#fold(event);
  }

  // Go back to a snapshot. What followed it comes again, except the words of the sound before it.
  rewind(mark, at) {
    const words = this.#events.splice(mark).filter((event) => event.type === "word" && event.end <= at);
    this.#events.push(...words);
    this.labels = this.labels.filter((label) => label.start < at);
    this.#refold(this.labels);
  }

  nameOf(speaker) {
    return this.#given.get(speaker) ?? this.#known.get(speaker) ?? speaker;
  }

  name(speaker, name) {
    if (name) this.#given.set(speaker, name);
    else this.#given.delete(speaker);
  }

  // By speaker, in order of arrival: the turns, then the live labels that no turn covers yet.
  lanes() {
    const lanes = new Map();
    const add = (stretch) => {
      const speaker = this.#namesake(stretch.speaker);
      if (!lanes.has(speaker)) lanes.set(speaker, []);
      lanes.get(speaker).push({ ...stretch, speaker });
    };
    for (const turn of this.turns.values()) add(turn);
    for (const label of this.labels) add({ ...label, start: Math.max(label.start, this.settled), unsettled: true });
    return new Map([...lanes].sort(([a], [b]) => a.slice(1) - b.slice(1)));
  }

  // The latest words in runs of one speaker. The report attributes them with more care.
  captions(count) {
    const words = this.words.slice(-count);
    const stretches = [...this.lanes().values()].flat().filter((each) => each.end > words[0]?.start - REACH_SECONDS);
    const runs = [];
    for (const word of words) {
      let [speaker, best] = [runs.at(-1)?.speaker ?? null, -REACH_SECONDS];
      for (const each of stretches) {
        const overlap = Math.min(each.end, word.end) - Math.max(each.start, word.start);
        if (overlap > best) [speaker, best] = [each.speaker, overlap];
      }
      if (runs.at(-1)?.speaker !== speaker) runs.push({ speaker, text: "" });
      runs.at(-1).text += word.text;
    }
    return runs;
  }

  log() {
    const speakers = new Set(Array.from(this.turns.values(), (turn) => turn.speaker));
    const named = [...this.#given].filter(([speaker]) => speakers.has(speaker));
    const edits = named.map(([speaker, name]) => {
      const [into] = named.find(([, other]) => other === name);
      const change = into === speaker ? { action: "name", name } : { action: "merge", into };
      return { type: "edit", ...change, speaker, format: this.start.format };
    });
    return [this.start, ...this.#events, ...edits].map((event) => `${JSON.stringify(event)}\n`).join("");
  }

  // Two who are given one name are one person, until either gets another.
  #namesake(speaker) {
    return [...this.#given].find(([, name]) => name === this.#given.get(speaker))?.[0] ?? speaker;
  }

  #refold(labels = []) {
    Object.assign(this, { turns: new Map(), words: [], labels, settled: 0 });
    this.#known.clear();
    for (const event of this.#events) this.#fold(event);
  }

  #fold(event) {
    const last = this.labels.at(-1);
    if (event.type === "label" && event.end > this.settled) {
      if (last?.speaker === event.speaker && event.start - last.end < JOIN_SECONDS) last.end = event.end;
      else this.labels.push({ ...event });
    } else if (event.type === "turn") {
      this.turns.set(event.id, event);
      this.settled = Math.max(this.settled, event.end);
      this.labels = this.labels.filter((label) => label.end > this.settled);
    } else if (event.type === "speaker" && event.state === "merged") {
      this.#merge(event.speaker, event.into);
    } else if (event.type === "speaker") {
      this.#known.set(event.speaker, event.name);
    } else if (event.type === "word") {
      this.words.push(event);
    } else if (event.type === "end") {
      this.labels = [];
    }
  }

  #merge(speaker, into) {
    for (const label of this.labels) if (label.speaker === speaker) label.speaker = into;
    for (const [id, turn] of this.turns) if (turn.speaker === speaker) this.turns.set(id, { ...turn, speaker: into });
    if (!this.#given.has(into)) this.name(into, this.#given.get(speaker));
    this.#given.delete(speaker);
    this.#known.delete(speaker);
  }
}
