// The latest words in runs of one speaker. Each goes to the nearest turn or label on its channel. The report and the
// exports attribute them with more care, in Python.

import { overlap } from "./web/clock.js";
import { rules } from "./web/rules.js";

// A run has a `speaker`, its `text`, and whether it is `doubtful` or `unrecognised`.
export function captions(timeline, lanes, count) {
  const words = timeline.words.slice(-count);
  const since = timeline.words.length > count ? words[0].start : 0;
  const said = [...words, ...timeline.unrecognised.filter(({ end }) => end > since)].sort((a, b) => a.start - b.start);
  const stretches = [...lanes.values()].flat().filter(({ end }) => end > since - rules.reach);
  const runs = [];
  for (const each of said) {
    let [nearest, best] = [null, -rules.reach];
    for (const stretch of stretches) {
      const elsewhere = each.channel && stretch.channel && each.channel !== stretch.channel;
      if (!elsewhere && overlap(stretch, each) > best) [nearest, best] = [stretch, overlap(stretch, each)];
    }
    const [last, unrecognised] = [runs.at(-1), each.type === "unrecognised"];
    const [speaker, doubtful] = [nearest?.speaker ?? last?.speaker ?? null, Boolean(nearest?.provisional)];
    if (unrecognised) runs.push({ speaker, doubtful, unrecognised, text: rules.notRecognised });
    else if (last?.speaker !== speaker || last.unrecognised) runs.push({ speaker, doubtful, text: each.text });
    else Object.assign(last, { doubtful: last.doubtful && doubtful, text: last.text + each.text });
  }
  return runs;
}
