// Who said what, in paragraphs.

import { firstPlace } from "./bisect.js";
import { rules } from "./rules.js";
import { endsSentence } from "./sentences.js";

// Runs of one speaker's words. When two people talk at once, the first one's sentence is finished first.
export function paragraphsOf(words, omissions = []) {
  const [paragraphs, latest] = [[], new Map()];
  const breaks = omissions.map(({ start, end }) => (start + end) / 2).sort((a, b) => a - b);
  const breaksBefore = (time) => firstPlace(breaks, (each) => each >= time);
  words.forEach((word, place) => {
    let own = latest.get(word.speaker);
    if (
      !own ||
      isOver(own, word) ||
      (own !== paragraphs.at(-1) && yields(own.at(-1), words[place - 1], word)) ||
      (breaks.length && breaksBefore(own.at(-1).end) < breaksBefore(word.start))
    ) {
      paragraphs.push((own = []));
      latest.set(word.speaker, own);
    }
    own.push(word);
  });
  return paragraphs;
}

function isOver(paragraph, word) {
  const [last, lasted] = [paragraph.at(-1), word.start - paragraph[0].start];
  if (word.start - last.end >= rules.paragraphPause) return true;
  return lasted >= rules.paragraphLength && (endsSentence(last.text) || lasted >= 2 * rules.paragraphLength);
}

// Whether a speaker stopped after their `last` word, now that someone else has begun. Anyone's is `previous`.
function yields(last, previous, word) {
  const atOnce = previous.channel !== word.channel || previous.start < last.end || previous.end > word.start;
  return !(previous === last || atOnce) || endsSentence(last.text);
}
