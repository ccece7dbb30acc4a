// What has been heard: the server's events and the user's names, folded as in the report. The names join the log as edits.

import { nameEdit, toLine } from "./web/edits.js";
import { byArrival, distinctNames, oneLine } from "./web/names.js";
import { Timeline } from "./web/timeline.js";

export class Meeting {
  start = null;
  timeline = new Timeline();
  #events = []; // all but the labels, as in a log

  get mark() {
    return this.#events.length;
  }

  apply(event) {
    if (event.type !== "label") this.#events.push(event);
    this.timeline.apply(event);
  }

  // Go back to a snapshot. What followed it comes again, except the words of the sound before it.
  rewind(mark, at) {
    const transcribed = (event) => ["word", "unrecognised"].includes(event.type) && event.end <= at;
    this.#events.push(...this.#events.splice(mark).filter(transcribed));
    this.#refold(
      this.timeline.edits,
      this.timeline.unsettled.filter((label) => label.start < at),
    );
  }

  // Another speaker's name makes the two one person. An empty name takes back what the user said about the speaker.
  name(speaker, name) {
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
    this.timeline = new Timeline([...this.#events, ...labels, ...edits]);
  }
}
