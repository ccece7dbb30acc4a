// Finding a phrase among the words, in order to replace it.

import { firstPlace } from "./bisect.js";
import { UNSPACED } from "./wording.js";

const APOSTROPHE = /['’]/g; // keyboards and transcripts have either
// Beside punctuation that does not end a word: that of a number such as 3.5, and the apostrophe of "don't".
const BESIDE_INNER_PUNCTUATION = /(?<=[0-9])[.,:][0-9]|(?<=[0-9][.,:])[0-9]|(?<=n)['’]t(?![a-z])/iy;

export const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// Each is the `words` at the places `first` to `last` of the paragraph, and their `text` once the phrase has been
// replaced in it a number of `times`. Matches that touch in time come as one, because an edit finds its words by time.
export function replacements(paragraph, old, fresh, matchCase) {
  const text = paragraph.map((word) => word.text).join("");
  const pattern = new RegExp(
    ["NFC", "NFD"].map((form) => literally(old.normalize(form)).replace(APOSTROPHE, APOSTROPHE.source)).join("|"),
    matchCase ? "gu" : "giu",
  );
  const matches = Array.from(text.matchAll(pattern), ({ 0: found, index }) => ({
    found,
    from: index,
    to: index + found.length,
  }));
  if (!matches.length) return [];
  const starts = [0];
  for (const word of paragraph) starts.push(starts.at(-1) + word.text.length);
  const wordAt = (offset) => firstPlace(starts, (start) => start > offset) - 1;
  const groups = [];
  for (const match of matches.filter(({ from, to }) => !isInsideWord(text, from) && !isInsideWord(text, to))) {
    const before = groups.at(-1)?.at(-1);
    if (!before || paragraph[wordAt(match.from)].start > paragraph[wordAt(before.to - 1)].end) groups.push([]);
    groups.at(-1).push(match);
  }
  return groups.map((group) => {
    const [first, last] = [wordAt(group[0].from), wordAt(group.at(-1).to - 1)];
    let [replaced, reached] = ["", starts[first]];
    for (const { found, from, to } of group) {
      [replaced, reached] = [replaced + text.slice(reached, from) + cased(fresh, old, found), to];
    }
    replaced += text.slice(reached, starts[last + 1]);
    return { first, last, words: paragraph.slice(first, last + 1), text: replaced, times: group.length };
  });
}

function isInsideWord(text, offset) {
  if (offset === 0 || offset === text.length) return false;
  BESIDE_INNER_PUNCTUATION.lastIndex = offset;
  if (BESIDE_INNER_PUNCTUATION.test(text)) return true;
  const pair = [...text.slice(Math.max(0, offset - 2), offset)].at(-1) + String.fromCodePoint(text.codePointAt(offset));
  return /\p{M}$/u.test(pair) || (/[\p{L}\p{M}\p{N}][\p{L}\p{N}]/u.test(pair) && !UNSPACED.test(pair));
}

// A match that opens a sentence keeps its capital, unless the correction is about that letter's case.
function cased(fresh, old, found) {
  const [initial, rest] = [fresh.slice(0, 1), fresh.slice(1)];
  const keepsCapital =
    found[0] !== found[0].toLowerCase() && old[0] !== old[0].toUpperCase() && rest === rest.toLowerCase();
  return keepsCapital && fresh.toLowerCase() !== old.toLowerCase() ? initial.toUpperCase() + rest : fresh;
}
