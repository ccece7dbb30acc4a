// Where a transcript must say that words are missing.

import { length } from "./clock.js";
import { rules } from "./rules.js";
import { joined } from "./turns.js";
import { within } from "./wording.js";

// The unrecognised speech into which the user has typed nothing, by start. Each part has start, end and speaker.
export function omissionsOf(timeline, wording) {
  const found = timeline.unrecognised.flatMap((speech) => omissionsIn(speech, timeline, wording));
  return [...new Map(found.map((each) => [JSON.stringify(each), each])).values()].sort((a, b) => a.start - b.start);
}

// They belong to the turns that have no words there or, failing that, to the turn that covers most of it.
function omissionsIn({ start, end, channel }, timeline, wording) {
  const saidIn = (part) =>
    wording.near(part).filter((word) => within(word, part) && [null, word.speaker].includes(part.speaker));
  const turns = timeline
    .between({ start, end })
    .filter((turn) => !channel || !turn.channel || turn.channel === channel);
  const clipped = (turn) => ({
    start: Math.max(turn.start, start),
    end: Math.min(turn.end, end),
    speaker: turn.speaker,
  });
  const parts = joined(turns).map(clipped);
  const wordless = parts.filter(
    (part) => length(part) >= rules.leastOmission && saidIn(part).every((word) => word.typed),
  );
  const longest = [...parts].sort((a, b) => length(b) - length(a))[0] ?? { start, end, speaker: null };
  return (wordless.length ? wordless : [longest]).filter((part) => !saidIn(part).some((word) => word.typed));
}
