// Which part of a corrected text belongs to which of the old words.

import { rules } from "./rules.js";

const PIECE = new RegExp(` ?(?:[${rules.unspaced}]|[^ ${rules.unspaced}]+)`, "gu");
const LETTERS = /[\p{L}\p{N}]/gu;

// Words with the space before them or, in a script without spaces, characters with their marks and punctuation.
export function tokens(text) {
  const found = [];
  for (const piece of text.match(PIECE) ?? []) {
    if (found.length && !piece.startsWith(" ") && !piece.match(LETTERS)) found[found.length - 1] += piece;
    else found.push(piece);
  }
  return found;
}

// Segments that cover all the old words and the whole new text: the words from `first` up to `stop` become `text`.
export function align(words, text) {
  const [wordAt, cuts] = [new Map([[0, 0]]), [[0, 0]]];
  let offset = 0;
  words.forEach((word, place) => wordAt.set((offset += word.length), place + 1));
  const tie = (before, after) => wordAt.has(before) && cuts.push([wordAt.get(before), after]);
  for (const [old, fresh] of pairsOf(located(words.join("")), located(text))) {
    if (old.key === fresh.key) {
      tie(old.start, fresh.start);
      old.inside.slice(0, fresh.inside.length).forEach((before, at) => tie(before, fresh.inside[at]));
    }
    if (pairScore(old, fresh) >= rules.alignment.sameEnding) tie(old.end, fresh.end);
  }
  cuts.push([words.length, text.length]);
  const segments = cuts
    .slice(1)
    .map(([stop, end], at) => ({ first: cuts[at][0], stop, text: text.slice(cuts[at][1], end) }));
  return segments.filter((segment) => segment.first < segment.stop || segment.text);
}

function located(text) {
  let end = 0;
  return tokens(text).map((token) => {
    const [start, last] = [end, [...token].at(-1)];
    const offsets = Array.from(token, (character) => (end += character.length));
    const inside = offsets.slice(token.startsWith(" ") ? 1 : 0, -1); // where it could have been cut into pieces
    const key = (token.match(LETTERS) ?? []).join("").toLowerCase() || token.trim();
    return { start, inside, end, key, ending: last.match(LETTERS) ? "" : last };
  });
}

// The aligned tokens. What the texts share at their starts and ends needs no search.
function* pairsOf(old, fresh) {
  const [most, size] = [Math.min(old.length, fresh.length), rules.alignment.window];
  let [head, tail] = [0, 0];
  for (; head < most && old[head].key === fresh[head].key; head++) yield [old[head], fresh[head]];
  while (head + tail < most && old.at(-1 - tail).key === fresh.at(-1 - tail).key) tail++;
  const [oldStop, freshStop] = [old.length - tail, fresh.length - tail];
  for (let i = head, j = head; i < oldStop && j < freshStop;) {
    const [someOld, someFresh] = [
      old.slice(i, Math.min(i + size, oldStop)),
      fresh.slice(j, Math.min(j + size, freshStop)),
    ];
    const trusted = [someOld.length, someFresh.length].includes(size) ? size / 2 : size; // the rest is aligned again
    const best = bestScores(someOld, someFresh);
    let [y, x] = [0, 0];
    while (y < someOld.length && x < someFresh.length && Math.max(y, x) < trusted) {
      if (best[y][x] === best[y + 1][x + 1] + pairScore(someOld[y], someFresh[x])) yield [someOld[y++], someFresh[x++]];
      else if (best[y][x] === best[y + 1][x]) y++;
      else x++;
    }
    [i, j] = [i + y, j + x];
  }
  for (let place = 0; place < tail; place++) yield [old[oldStop + place], fresh[freshStop + place]];
}

// At [y][x], the score of the best alignment of the tokens from y and from x on (Needleman and Wunsch).
function bestScores(old, fresh) {
  const best = Array.from({ length: old.length + 1 }, () => new Int32Array(fresh.length + 1));
  for (let y = old.length - 1; y >= 0; y--) {
    for (let x = fresh.length - 1; x >= 0; x--) {
      best[y][x] = Math.max(best[y + 1][x + 1] + pairScore(old[y], fresh[x]), best[y + 1][x], best[y][x + 1]);
    }
  }
  return best;
}

function pairScore(old, fresh) {
  if (old.key === fresh.key) return rules.alignment.sameWord;
  return old.ending && old.ending === fresh.ending ? rules.alignment.sameEnding : rules.alignment.otherWord;
}
