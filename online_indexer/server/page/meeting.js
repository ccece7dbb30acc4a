// What has been heard: the server's events and the user's names, folded as in the report.
//
// The server is told of each name, so that it keeps the named speakers apart. It cannot take a name back, and the user
// can. So the names that it repeats are left out of its events, and the user's join the log as edits.

import { nameEdit, toLine } from "./web/edits.js";
import { byArrival, distinctNames, oneLine } from "./web/names.js";
import { rules } from "./web/rules.js";
import { Timeline } from "./web/timeline.js";

export class Meeting {
  start = null;
  timeline = new Timeline();
  changes = 0; // counted, so that a view can tell when to draw
  #events = []; // all but the labels, as in a log
  #told = new Map(); // by speaker: what the server was told to call them
  #renamed = new Set(); // those speakers, and any into whom the server has merged them

  get mark() {
    return this.#events.length;
  }

  apply(event) {
    if (event.state === "named") return;
    if (event.state === "merged" && this.#renamed.has(event.speaker)) this.#renamed.add(event.into);
    if (event.name && this.#renamed.has(event.speaker)) event = { ...event, name: null };
    if (event.type !== "label") this.#events.push(event);
    this.timeline.apply(event);
    this.changes++;
  }

  // Go back to a snapshot. All that followed it comes again, words included.
  rewind(mark, at) {
    this.#events.length = mark;
    this.#refold(
      this.timeline.edits,
      this.timeline.unsettled.filter((label) => label.start < at),
    );
  }

  // Each speaker whom an edit is about, with a name of their own, as the server merges two with one name for good.
  namesForServer() {
    const speakers = new Set(this.timeline.edits.flatMap(({ speaker, into }) => (into ? [into, speaker] : [speaker])));
    for (const speaker of speakers) {
      if (this.#told.has(speaker)) continue;
      const name = this.timeline.nameOf(speaker) ?? speaker;
      const folded = (text) => text.toLowerCase().toUpperCase();
      const taken = [...this.#told.values()].some((other) => folded(other) === folded(name));
      this.#told.set(speaker, taken ? `${speaker}: ${name}`.slice(0, rules.maxName) : name);
      this.#renamed.add(speaker);
    }
    return [...speakers].map((speaker) => [speaker, this.#told.get(speaker)]);
  }

  // Another speaker's name makes the two one person. An empty name takes back what the user said about the speaker.
  name(speaker, name) {
    this.changes++;
    const about = (edit) => (edit.action === "name" ? edit.speaker : edit.into) === speaker;
    if (oneLine(name)) this.timeline.apply(nameEdit(this.timeline, speaker, name));
    else
      this.#refold(
        this.timeline.edits.filter((edit) => !about(edit)),
        this.timeline.unsettled,
      );
  }

  // By speaker, in order of arrival: the turns, then the live labels that no turn covers yet.
  lanes() {
    const lanes = new Map();
    for (const stretch of [...this.timeline.turns, ...this.timeline.unsettled]) {
      if (!lanes.has(stretch.speaker)) lanes.set(stretch.speaker, []);
      lanes.get(stretch.speaker).push(stretch);
    }
    return new Map([...lanes].sort(([a], [b]) => byArrival(a, b)));
  }

  // What to call the speakers of the lanes. A sure label can bear a name before anything else does.
  names(lanes) {
    const labelled = (speaker) => lanes.get(speaker).findLast((each) => each.type === "label" && each.name)?.name;
    return distinctNames({ nameOf: (speaker) => this.timeline.nameOf(speaker) ?? labelled(speaker) }, lanes.keys());
  }

  // A log can hold edits only of speakers whom it knows.
  log() {
    const known = new Set(
      this.#events.filter(({ type }) => type === "turn" || type === "speaker").map(({ speaker }) => speaker),
    );
    const holds = ({ speaker, into }) => speaker !== into && known.has(speaker) && known.has(into ?? speaker);
    const lines = [this.start, ...this.#events].map((event) => `${JSON.stringify(event)}\n`);
    return [...lines, ...this.timeline.edits.filter(holds).map(toLine)].join("");
  }

  #refold(edits, labels) {
    this.changes++;
    this.timeline = new Timeline([...this.#events, ...labels, ...edits]);
  }
}
