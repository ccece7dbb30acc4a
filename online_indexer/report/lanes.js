// The timeline: a lane per speaker, its axis, and zooming.

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400]; // seconds
const TICK_SPACING = 80; // pixels, at least
const TICK_LABEL = 50; // pixels that a label needs before the timeline ends
const PRINTED_WIDTH = 520; // pixels that the lanes have on paper, about
const CLOSEST_VIEW = 15; // seconds across the timeline at full zoom

const [view, track, playhead] = ["view", "track", "playhead"].map(byId);
const duration = Math.max(data.duration, 1);
const percent = (time) => `${(100 * time) / duration}%`;
const placed = ({ start, end }) => `--start:${start};--end:${end};left:${percent(start)};width:${percent(end - start)}`;
const turnAt = new WeakMap(); // by its button
const lanes = new Map(); // their elements, by speaker
let buttons = new Map(); // by the turn's id: its `element`, and what that shows
let zoom = 1;

function drawTrack() {
  track.style.setProperty("--duration", duration);
  for (const gap of timeline.gaps) {
    playhead.before(element("div", { class: "gap", style: placed(gap), title: `${fromTo(gap)}: ${gap.reason}` }));
  }
  fill(byId("printed-axis"), ticks(PRINTED_WIDTH, 0, PRINTED_WIDTH));
}

function drawLanes() {
  const people = [...meeting.people.values()];
  for (const column of [byId("names"), view, track]) column.style.gridRow = `1 / span ${people.length + 1}`;
  fill(
    byId("names"),
    people.map((person) => element("div", {}, who(person.speaker))),
  );
  const before = buttons;
  buttons = new Map();
  let previous = playhead;
  for (const { speaker, name, turns } of people) {
    if (!lanes.has(speaker)) {
      lanes.set(speaker, element("div", { class: "lane", style: colour(speaker) }));
      previous.after(lanes.get(speaker));
    }
    previous = lanes.get(speaker);
    arrange(
      previous,
      turns.map((turn) => drawTurn(turn, name, before.get(turn.id))),
    );
  }
  for (const [speaker, lane] of lanes) if (!meeting.people.has(speaker) && lanes.delete(speaker)) lane.remove();
  if (!track.querySelector('[tabindex="0"]')) meeting.turns[0]?.button.setAttribute("tabindex", 0);
}

// An edit touches only the buttons that it changes.
function drawTurn(turn, name, old) {
  const { id, start, end } = turn;
  const moved = old?.start !== start || old.end !== end;
  turn.button = old?.element ?? element("button", { class: "turn", id: `turn-${id}`, tabindex: -1 });
  if (moved) turn.button.style.cssText = placed(turn);
  if (moved || old.name !== name) turn.button.title = describe(turn);
  buttons.set(id, { element: turn.button, start, end, name });
  turnAt.set(turn.button, turn);
  return turn.button;
}

// The ticks between two pixels of a track that is `width` pixels wide.
function* ticks(width, left, right) {
  const perPixel = duration / width;
  const step = TICK_STEPS.find((step) => step >= TICK_SPACING * perPixel) ?? duration;
  const last = Math.min(duration - TICK_LABEL * perPixel, right * perPixel);
  for (let time = Math.floor((left * perPixel) / step) * step; time < last; time += step) {
    yield element("div", { class: "tick", style: `--start:${time}` }, clock(time));
  }
}

const drawAxis = () =>
  fill(byId("axis"), ticks(track.clientWidth, view.scrollLeft, view.scrollLeft + view.clientWidth));
const pixelOf = (time) => (time / duration) * track.clientWidth - view.scrollLeft; // from the view's left edge
const inView = (time) => pixelOf(time) >= 0 && pixelOf(time) <= view.clientWidth;

// Zooming keeps `time` in its place, clear of the edges, if it is in view, and otherwise the middle of the view.
function zoomBy(factor, time) {
  const from = inView(time) ? pixelOf(time) : view.clientWidth / 2;
  const fraction = (view.scrollLeft + from) / track.clientWidth;
  const anchor = Math.min(Math.max(from, 0.1 * view.clientWidth), 0.8 * view.clientWidth);
  zoom = Math.max(1, Math.min(zoom * factor, duration / CLOSEST_VIEW));
  track.style.width = `${100 * zoom}%`;
  view.scrollLeft = fraction * track.clientWidth - anchor;
  drawAxis();
}

// If the chosen stretch is only a part of the turn, only that part is outlined.
function markTurn(turn, stretch) {
  track.querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("part")?.remove();
  mark("holds-part", turn && length(stretch) < length(turn) ? [turn.button] : []);
  if (!turn) return;
  track.querySelector('[tabindex="0"]').tabIndex = -1;
  turn.button.tabIndex = 0;
  if (length(stretch) >= length(turn)) turn.button.setAttribute("aria-current", "true");
  else turn.button.after(element("div", { id: "part", style: placed(stretch) }));
}

function movePlayhead(time, follow) {
  playhead.hidden = false;
  playhead.style.setProperty("--start", time);
  if (follow && !inView(time)) view.scrollLeft += pixelOf(time) - view.clientWidth / 10;
}

function nearestInLane(turn, offset) {
  const people = [...meeting.people.values()];
  const others = people[people.indexOf(meeting.people.get(turn.speaker)) + offset]?.turns ?? [];
  const distance = (other) => Math.abs(other.start - turn.start);
  return [...others].sort((a, b) => distance(a) - distance(b))[0];
}
