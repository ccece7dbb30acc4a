// Arithmetic on turns: joining those that abut, and giving speech to another speaker. No turn is changed in place.

import { firstPlace } from "./bisect.js";
import { length } from "./clock.js";
import { rules } from "./rules.js";

export const byStart = (a, b) => a.start - b.start || a.id - b.id;

// The turns as a listener would count them, by start. A joined turn is as certain as its least certain part.
export function joined(turns) {
  const [whole, latest] = [[], new Map()];
  for (const turn of [...turns].sort(byStart)) {
    const last = latest.get(turn.speaker);
    if (last && turn.start - last.end <= rules.abutting) {
      last.end = Math.max(last.end, turn.end);
      last.confidence = Math.min(last.confidence, turn.confidence);
    } else {
      whole.push({ ...turn });
      latest.set(turn.speaker, whole.at(-1));
    }
  }
  return whole;
}

export class TurnSet {
  byId = new Map();
  lanes = new Map(); // by speaker: their turns, in order of their ends
  #lastId = 0;
  #longest = 0;

  copy() {
    const twin = new TurnSet();
    [twin.byId, twin.#lastId, twin.#longest] = [new Map(this.byId), this.#lastId, this.#longest];
    for (const [speaker, lane] of this.lanes) twin.lanes.set(speaker, [...lane]);
    return twin;
  }

  of(speaker) {
    return [...(this.lanes.get(speaker) ?? [])].sort(byStart);
  }

  // The turns of one speaker, or of everyone, that overlap a stretch.
  between({ start, end }, speaker = null) {
    const lanes = speaker === null ? [...this.lanes.values()] : [this.lanes.get(speaker) ?? []];
    const after = (lane, time) => firstPlace(lane, (turn) => turn.end > time);
    const near = lanes.flatMap((lane) => lane.slice(after(lane, start), after(lane, end + this.#longest)));
    return near.filter((turn) => turn.start < end).sort(byStart);
  }

  put(turn) {
    this.#remove(turn.id);
    this.byId.set(turn.id, turn);
    if (!this.lanes.has(turn.speaker)) this.lanes.set(turn.speaker, []);
    this.lanes.get(turn.speaker).splice(this.#placeOf(turn), 0, turn);
    this.#lastId = Math.max(this.#lastId, turn.id);
    this.#longest = Math.max(this.#longest, length(turn));
  }

  merge({ speaker, into }) {
    for (const turn of this.of(speaker)) this.#give({ ...turn, speaker: into });
  }

  assign({ start, end, speaker, into }) {
    const [taken, given] = [this.between({ start, end }, speaker), { speaker: into, confidence: 1 }];
    for (const turn of taken) {
      this.#remove(turn.id);
      if (turn.start < start) this.put({ ...turn, id: this.#lastId + 1, end: start });
      if (turn.end > end) this.put({ ...turn, id: this.#lastId + 1, start: end });
    }
    for (const turn of taken) {
      this.#give({ ...turn, start: Math.max(turn.start, start), end: Math.min(turn.end, end), ...given });
    }
    if (!taken.length) this.#give({ id: this.#lastId + 1, start, end, ...given });
  }

  // Put a turn among its speaker's, and trim or drop those that overlap so that no moment counts twice.
  #give(turn) {
    this.#remove(turn.id);
    let reached = 0;
    for (const each of [turn, ...this.between(turn, turn.speaker)].sort(byStart)) {
      if (each.end <= reached) this.#remove(each.id);
      else this.put({ ...each, start: Math.max(each.start, reached) });
      reached = Math.max(reached, each.end);
    }
  }

  #remove(id) {
    const turn = this.byId.get(id);
    if (!this.byId.delete(id)) return;
    const lane = this.lanes.get(turn.speaker);
    lane.splice(this.#placeOf(turn), 1);
    if (!lane.length) this.lanes.delete(turn.speaker);
  }

  #placeOf(turn) {
    return firstPlace(this.lanes.get(turn.speaker), (each) => (each.end - turn.end || each.id - turn.id) >= 0);
  }
}
