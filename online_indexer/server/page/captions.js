// The words in runs of one speaker. Each goes to the nearest turn or label on its channel. The report and the exports
// attribute them with more care, in Python.

import { overlap } from "./web/clock.js";
import { rules } from "./web/rules.js";
import { endsSentence } from "./web/sentences.js";
import { byStart } from "./web/turns.js";

const CROSSTALK_SECONDS = 1; // a run goes on past another channel's words, if it pauses for less than this

// A run has a `speaker`, its `text`, and whether it is `doubtful` or `unrecognised`.
export function captions(timeline, lanes) {
  const said = [...timeline.words, ...timeline.unrecognised].sort((a, b) => a.start - b.start);
  const nearest = nearestAmong([...lanes.values()].flat().sort(byStart));
  const [runs, latest] = [[], new Map()]; // `latest` is by channel
  for (const each of said) {
    const [stretch, last] = [nearest(each), latest.get(each.channel)];
    const [speaker, doubtful] = [stretch?.speaker ?? last?.speaker ?? null, Boolean(stretch?.provisional)];
    const unrecognised = each.type === "unrecognised";
    if (!unrecognised && last?.speaker === speaker && goesOn(last, each, last === runs.at(-1))) {
      Object.assign(last, { doubtful: last.doubtful && doubtful, text: last.text + each.text, word: each });
    } else {
      const text = unrecognised ? rules.notRecognised : each.text;
      runs.push({ speaker, doubtful, unrecognised, text, start: each.start, word: each });
      latest.set(each.channel, runs.at(-1));
    }
  }
  return runs;
}

function goesOn(run, word, isNewest) {
  const long = word.start - run.start > rules.paragraphLength && endsSentence(run.word.text);
  return !run.unrecognised && !long && (isNewest || word.start - run.word.end < CROSSTALK_SECONDS);
}

// A function that finds a word's stretch. The stretches, and the words that it is asked about, are by start.
function nearestAmong(stretches) {
  let [near, taken] = [[], 0];
  return (word) => {
    while (taken < stretches.length && stretches[taken].start < word.end + rules.reach) near.push(stretches[taken++]);
    near = near.filter(({ end }) => end > word.start - rules.reach);
    let [nearest, best] = [null, -rules.reach];
    for (const stretch of near) {
      const elsewhere = word.channel && stretch.channel && word.channel !== stretch.channel;
      if (!elsewhere && overlap(stretch, word) > best) [nearest, best] = [stretch, overlap(stretch, word)];
    }
    return nearest;
  };
}
