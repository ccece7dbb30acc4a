// What speakers are called, and who is meant by a label or a name.

import { rules } from "./rules.js";

export const byArrival = (a, b) => a.length - b.length || (a < b ? -1 : 1); // S2 before S10

export function oneLine(text) {
  return text
    .replace(/\p{Bidi_Control}/gu, "")
    .replace(/[\s\x00-\x1f\x7f-\x9f\p{Cs}\ufffe\uffff]+/gu, " ")
    .trim();
}

// What to call each speaker. If two would be spelled alike, the later one gets its label too: "Ada (S3)".
export function distinctNames(timeline, speakers = timeline.speakers) {
  const [names, taken] = [new Map(), new Set([""])];
  const named = (speaker) => Boolean(timeline.nameOf(speaker));
  for (const speaker of [...speakers].sort((a, b) => named(a) - named(b))) {
    let name = oneLine(timeline.nameOf(speaker) || speaker);
    while (taken.has(name)) name = oneLine(`${name} (${speaker})`);
    names.set(speaker, name);
    taken.add(name);
  }
  return names;
}

export const calledIn = (names, speaker) =>
  speaker === null ? rules.unknown : (names.get(speaker) ?? oneLine(speaker));

export function nextLabel(used) {
  return `S${1 + Math.max(0, ...used.filter((label) => /^S\d+$/.test(label)).map((label) => Number(label.slice(1))))}`;
}

// The speaker with this label or else all with this name, in any case.
export function matchingSpeakers(timeline, who) {
  const folded = (text) => oneLine(text).normalize("NFC").toLowerCase();
  const labelled = timeline.speakers.filter((speaker) => folded(speaker) === folded(who));
  if (labelled.length) return labelled;
  const meant = ([speaker, shown]) => [shown, timeline.nameOf(speaker) || shown].map(folded).includes(folded(who));
  return [...distinctNames(timeline)].filter(meant).map(([speaker]) => speaker);
}
