// The answer so far: a fold over events, whether they come live or from a log.

import { insertByStart } from "./bisect.js";
import { byArrival, nextLabel } from "./names.js";
import { rules } from "./rules.js";
import { TurnSet, byStart } from "./turns.js";

const LABEL_JOIN_SECONDS = 0.05; // labels this close are one stretch

// The edits hold over whatever the machine says later. They are applied to a copy of its answer when somebody asks.
export class Timeline {
  start = null;
  end = null;
  gaps = [];
  duration = 0;
  words = []; // as recognised, by start
  unrecognised = []; // by start
  edits = []; // those that hold, oldest first
  #machine = { turns: new TurnSet(), names: new Map() };
  #corrected = null; // while it is out of date
  #labels = []; // those that no turn has settled yet; only a live screen needs them, so Python's fold has none
  #settled = new Map(); // by channel: the end of its last turn

  constructor(events = []) {
    for (const event of events) this.apply(event);
  }

  apply(event) {
    const { type } = event;
    if (type === "start") this.start = event;
    if (type === "label") this.#label(event);
    if (type === "turn") this.#turn(event);
    if (type === "speaker") this.#speaker(event);
    if (type === "gap") this.gaps.push(event);
    if (type === "gap" && event.reason === rules.interrupted) this.end = null;
    if (type === "end") [this.end, this.#labels, this.duration] = [event, [], Math.max(this.duration, event.duration)];
    if (type === "transcript") [this.words, this.unrecognised] = [[], []];
    if (type === "word") insertByStart(this.words, event);
    if (type === "unrecognised") insertByStart(this.unrecognised, event);
    if (type === "edit") this.#edit({ speaker: null, into: null, name: null, ...event });
    if (["label", "turn", "gap"].includes(type) || (type === "word" && !this.end)) {
      this.duration = Math.max(this.duration, event.end);
    }
  }

  get turns() {
    return [...this.#answer.turns.byId.values()].sort(byStart);
  }

  // Those who have turns, in order of arrival.
  get speakers() {
    return [...this.#answer.turns.lanes.keys()].sort(byArrival);
  }

  // The labels that someone new cannot take.
  get usedLabels() {
    return [...this.#machine.turns.lanes.keys(), ...this.edits.map((edit) => edit.into ?? "")];
  }

  // The live labels for the speech after each channel's last turn, with the user's merges.
  get unsettled() {
    const merged = (speaker, edit) => (edit.action === "merge" && edit.speaker === speaker ? edit.into : speaker);
    return this.#labels.map((label) => ({
      ...label,
      start: Math.max(label.start, this.#settledOn(label)),
      speaker: this.edits.reduce(merged, label.speaker),
    }));
  }

  // The edits that an undo would take back.
  get lastCorrection() {
    return this.edits.slice(
      Math.max(
        0,
        this.edits.findLastIndex((edit) => !edit.continues),
      ),
    );
  }

  nameOf(speaker) {
    return this.#answer.names.get(speaker) ?? null;
  }

  between(stretch, speaker = null) {
    return this.#answer.turns.between(stretch, speaker);
  }

  get #answer() {
    if (!this.edits.length) return this.#machine;
    if (!this.#corrected) {
      this.#corrected = { turns: this.#machine.turns.copy(), names: new Map(this.#machine.names) };
      for (const edit of this.edits) correct(this.#corrected, edit);
    }
    return this.#corrected;
  }

  #settledOn({ channel }) {
    return this.#settled.get(channel ?? null) ?? 0;
  }

  #label(label) {
    if (label.end <= this.#settledOn(label)) return;
    const last = this.#labels.findLast((each) => each.speaker === label.speaker && each.channel === label.channel);
    if (last?.provisional === label.provisional && label.start - last.end < LABEL_JOIN_SECONDS) {
      Object.assign(last, label, { start: last.start });
    } else this.#labels.push({ ...label });
  }

  #turn(turn) {
    this.#machine.turns.put(turn);
    if (turn.name) this.#machine.names.set(turn.speaker, turn.name);
    this.#corrected = null;
    this.#settled.set(turn.channel ?? null, Math.max(this.#settledOn(turn), turn.end));
    const covered = (label) => label.speaker === turn.speaker && label.end <= turn.end;
    this.#labels = this.#labels.filter((label) => label.end > this.#settledOn(label) && !covered(label));
  }

  #speaker(news) {
    const [{ speaker, state, name, into }, { turns, names }] = [news, this.#machine];
    this.edits = this.#following(news);
    this.#corrected = null;
    if (state === "merged" && into && into !== speaker) {
      names.delete(speaker); // the label may go to someone else
      for (const turn of turns.of(speaker)) turns.put({ ...turn, speaker: into });
      for (const label of this.#labels)
        if (label.speaker === speaker) Object.assign(label, { speaker: into, name: null });
    } else if (name || state === "recognised" || state === "named") {
      names.set(speaker, name ?? null);
    }
  }

  // The edits, still about the same people once the machine has given up a label or taken one into use.
  #following({ speaker: old, state, into }) {
    const added = (edit) => edit.action === "assign" && edit.name && edit.into === old;
    const label =
      state === "merged" ? into : state === "established" && this.edits.some(added) && nextLabel(this.usedLabels);
    if (!label) return this.edits;
    const named = this.nameOf(label);
    const current = (each) => (each === old ? label : each);
    return this.edits.map((edit) =>
      edit.action === "name" && edit.speaker === old && named
        ? { ...edit, action: "merge", speaker: label, into: label, name: null } // this does nothing, and can be undone
        : { ...edit, speaker: current(edit.speaker), into: current(edit.into) },
    );
  }

  #edit(edit) {
    if (edit.action === "undo") {
      this.edits = this.edits.slice(0, this.edits.length - this.lastCorrection.length);
      this.#corrected = null;
    } else {
      this.edits.push(edit);
      if (this.#corrected) correct(this.#corrected, edit);
    }
  }
}

function correct({ turns, names }, edit) {
  const { action, speaker, into, name } = edit;
  if (action === "name") names.set(speaker, name);
  if (action === "merge" && speaker !== into) {
    names.set(into, name || names.get(into) || names.get(speaker)).delete(speaker);
    turns.merge(edit);
  }
  if (action === "assign") {
    names.set(into, name || names.get(into));
    turns.assign(edit);
  }
}
