// Edits as edits.py makes them, and as log.py writes them.

import { matchingSpeakers, nextLabel, oneLine } from "./names.js";
import { rules } from "./rules.js";
import { joined } from "./turns.js";
import { assigned, isRunOfWords, within } from "./wording.js";

export class Refusal extends Error {}

export function makeEdit(action, fields) {
  const blank = { speaker: null, into: null, name: null, start: 0, end: 0, text: null };
  return { type: "edit", action, ...blank, ...fields, format: rules.format };
}

// If someone else has that name already, the two are merged.
export function nameEdit(timeline, speaker, text) {
  const name = validName(text);
  const other = matchingSpeakers(timeline, name).find((each) => each !== speaker);
  return other ? makeEdit("merge", { speaker, into: other }) : makeEdit("name", { speaker, name });
}

// The speech of `speaker`, or of everyone, goes to `into` or, without that, to whoever is called `newcomer`.
export function assignEdit(timeline, wording, { start, end, speaker, into, newcomer }) {
  [start, end] = [start, end].map((time) => Number(time.toFixed(3)));
  if (end <= start) throw new Refusal("This has no length.");
  into ||= matchingSpeakers(timeline, validName(newcomer))[0];
  const who = into ? { into } : { into: nextLabel(timeline.usedLabels), name: validName(newcomer) };
  return withoutSlivers(timeline, wording, makeEdit("assign", { start, end, speaker, ...who }));
}

// A run of words takes along the rest of its turn on each side where that moves no other word.
function withoutSlivers(timeline, wording, edit) {
  const concerned = (turn) =>
    turn.start < edit.end && turn.end > edit.start && [null, turn.speaker].includes(edit.speaker);
  const whole = stretchOf([edit, ...joined(timeline.turns).filter(concerned)]);
  const words = wording.near(whole);
  const speakersAfter = (each) => JSON.stringify(assigned(words, each).map((word) => word.speaker));
  const wider = [whole, { start: whole.start }, { end: whole.end }].map((edges) => ({ ...edit, ...edges }));
  return (isRunOfWords(words, edit) && wider.find((each) => speakersAfter(each) === speakersAfter(edit))) || edit;
}

export function stretchOf(stretches) {
  const most = (pick, field) => stretches.reduce((time, each) => pick(time, each[field]), stretches[0][field]);
  return { start: most(Math.min, "start"), end: most(Math.max, "end") };
}

// The words of `speaker`, or of everyone, in a stretch become the text. If the speaker has none there, it is added.
export function textEdit({ start, end }, speaker, text) {
  return makeEdit("text", { speaker, start, end, text: validText(text) });
}

// The edit that changes just these words of one speaker, although others may lie in their stretch.
export function retyping(wording, old, text) {
  const stretch = stretchOf(old);
  const there = wording.near(stretch).filter((word) => within(word, stretch));
  const own = there.filter((word) => word.speaker === old[0].speaker);
  const [before, after] = [own.slice(0, own.indexOf(old[0])), own.slice(own.indexOf(old[0]) + old.length)];
  const whole = [...before, { text }, ...after].map((word) => word.text).join("");
  return textEdit(stretch, own.length === there.length ? null : (old[0].speaker ?? rules.unknown), whole);
}

// The edits for some of the `replacements` of phrases.js. One undo takes them all back.
export function replacingEdits(wording, found) {
  return found.map(({ words, text }, place) => ({
    ...retyping(wording, words, text),
    ...(place && { continues: true }),
  }));
}

function validName(text) {
  const name = oneLine(text);
  if (!name || [...name].length > rules.maxName) throw new Refusal(`A name has 1 to ${rules.maxName} characters.`);
  return name;
}

function validText(typed) {
  const text = oneLine(typed);
  if ([...text].length > rules.maxText) throw new Refusal(`Correct at most ${rules.maxText} characters at a time.`);
  return text;
}

export function toLine(edit) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const written = Object.entries(edit).filter(([key, value]) => key !== "continues" || value);
  const fields = written.map(([key, value]) => {
    const whole = (key === "start" || key === "end") && Number.isInteger(value);
    return `"${key}": ${whole ? value.toFixed(1) : JSON.stringify(value).replace(/[^ -~]/g, escaped)}`;
  });
  return `{${fields.join(", ")}}\n`;
}
