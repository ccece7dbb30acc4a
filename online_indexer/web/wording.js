// What the user's edits do to the words. A word has start, end, text, speaker, turn, channel and typed.

import { align, tokens } from "./alignment.js";
import { firstPlace } from "./bisect.js";
import { length } from "./clock.js";
import { oneLine } from "./names.js";
import { rules } from "./rules.js";
import { endsSentence } from "./sentences.js";

export const UNSPACED = new RegExp(`[${rules.unspaced}]`, "u");

export const within = (word, { start, end }) =>
  start <= (word.start + word.end) / 2 && (word.start + word.end) / 2 <= end;
export const textOf = (words) =>
  words
    .map((word) => word.text)
    .join("")
    .trim();

const longestOf = (words, least = 0) => words.reduce((most, word) => Math.max(most, length(word)), least);
const isRetypedBy = (word, edit) => within(word, edit) && [null, word.speaker ?? rules.unknown].includes(edit.speaker);
const atSpaces = (text) => text.match(/ ?[^ ]+/g) ?? [];
const moment = ({ start, end }, part, parts) =>
  Math.floor((start + ((end - start) * part) / parts) * 1000 + 0.5) / 1000;

// Words by start, to which edits are applied in order. A word that an edit leaves alone stays the same object.
export class Wording {
  #longest;

  constructor(words, edits = []) {
    this.words = [...words];
    this.#longest = longestOf(words);
    for (const edit of edits) this.apply(edit);
  }

  // All the words that an edit of a stretch could concern, and some more.
  near(stretch) {
    return this.words.slice(...this.#window(stretch));
  }

  apply(edit) {
    if (edit.action === "merge") {
      this.words = this.words.map((word) => (word.speaker === edit.speaker ? { ...word, speaker: edit.into } : word));
    } else if (edit.action === "assign" || edit.action === "text") {
      const [first, stop] = this.#window(edit);
      const changed = (edit.action === "assign" ? assigned : retyped)(this.words.slice(first, stop), edit);
      if (changed.length === stop - first) changed.forEach((word, place) => (this.words[first + place] = word));
      else this.words = this.words.slice(0, first).concat(changed, this.words.slice(stop));
      this.#longest = longestOf(changed, this.#longest);
    }
  }

  #window({ start, end }) {
    const margin = rules.reach + 2 * this.#longest;
    const first = firstPlace(this.words, (word) => word.start >= start - margin);
    return [first, firstPlace(this.words, (word) => word.start > end + margin)];
  }
}

// A whole turn takes along its words just outside it, unless the stretch is exactly a run of words.
export function assigned(words, edit) {
  const exact = isRunOfWords(words, edit);
  return words.map((word) => {
    const carried = !exact && word.turn && edit.start <= word.turn.start && word.turn.end <= edit.end;
    const moves = [null, word.speaker].includes(edit.speaker) && (carried || within(word, edit));
    return moves ? { ...word, speaker: edit.into, turn: carried ? word.turn : null } : word;
  });
}

export function isRunOfWords(words, { start, end }) {
  return words.some((word) => word.start === start) && words.some((word) => word.end === end);
}

function retyped(words, edit) {
  const concerned = (word) => isRetypedBy(word, edit);
  const [first, stop] = [words.findIndex(concerned), words.findLastIndex(concerned) + 1];
  let text = oneLine(edit.text);
  if (first < 0) return interleaved(words, typedIntoSilence(text, edit));
  const [before, among, after] = [words.slice(0, first), words.slice(first, stop), words.slice(stop)];
  if (text && among[0].text.startsWith(" ")) text = ` ${text}`;
  if (edit.format < rules.alignedFormat) return before.concat(spreadEvenly(among, text), after);
  const earliest = before.at(-1)?.end ?? Math.max(0, edit.start - rules.reach);
  const latest = after[0]?.start ?? edit.end + rules.reach;
  const fresh = [...aligned(among.filter(concerned), text, earliest, latest)];
  return before.concat(
    interleaved(
      fresh,
      among.filter((word) => !concerned(word)),
    ),
    after,
  );
}

// Two lists by start as one. Each keeps its own order.
function interleaved(some, others) {
  const all = [];
  let taken = 0;
  for (const word of some) {
    while (taken < others.length && others[taken].start < word.start) all.push(others[taken++]);
    all.push(word);
  }
  return all.concat(others.slice(taken));
}

function typedIntoSilence(text, { start, end, speaker, format }) {
  if (speaker === null || format < rules.alignedFormat) return [];
  const whole = { start, end, speaker: speaker === rules.unknown ? null : speaker, turn: null, channel: null };
  return sharing(whole, tokens(text.search(UNSPACED) === 0 ? text : ` ${text}`));
}

// The new words. Those that stay keep their times and speakers. Added ones keep from `earliest` to `latest`.
function* aligned(old, whole, earliest, latest) {
  for (const { first, stop, text } of align(
    old.map((word) => word.text),
    whole,
  )) {
    const [fresh, previous, following] = [tokens(text), old[first - 1], old[first]];
    const seconds = rules.addedWord * fresh.length;
    if (first < stop) {
      yield* inPlaceOf(old.slice(first, stop), fresh);
    } else if (previous && !(following && endsSentence(previous.text) && !endsSentence(text))) {
      const end = Math.max(previous.end, Math.min(previous.end + seconds, following?.start ?? latest));
      yield* sharing({ ...previous, start: previous.end, end }, fresh);
    } else {
      const start = Math.min(following.start, Math.max(following.start - seconds, previous?.end ?? earliest));
      yield* sharing({ ...following, start, end: following.start }, fresh);
    }
  }
}

// The tokens are dealt out to the old words. A word that gets none leaves its time to the one before it.
function* inPlaceOf(old, fresh) {
  const ownerOf = (place) => Math.floor((place * old.length) / fresh.length);
  for (let place = 0; place < fresh.length;) {
    const owner = ownerOf(place);
    let [word, text] = [old[owner], ""];
    while (ownerOf(place) === owner) text += fresh[place++];
    const last = old[ownerOf(place) - 1];
    if (last.speaker === word.speaker) word = { ...word, end: Math.max(word.end, last.end) };
    yield* text === word.text ? [word] : sharing(word, atSpaces(text));
  }
}

// Typed words that share a word's time equally.
function sharing(word, texts) {
  const time = (at) => (at === 0 ? word.start : at === texts.length ? word.end : moment(word, at, texts.length));
  return texts.map((text, at) => ({ ...word, start: time(at), end: time(at + 1), text, typed: true }));
}

// As in format 2: the new words keep the old ones' times if they are as many, and otherwise share their stretch.
function spreadEvenly(old, whole) {
  const [texts, stretch] = [atSpaces(whole), { start: old[0].start, end: old.at(-1).end }];
  return texts.map((text, at) => {
    const word = { ...old[Math.floor((at * old.length) / texts.length)], text, typed: true };
    const times = { start: moment(stretch, at, texts.length), end: moment(stretch, at + 1, texts.length) };
    return texts.length === old.length ? word : { ...word, ...times };
  });
}
