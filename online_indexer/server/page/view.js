// Draws a meeting. Names and words only ever become text nodes.

import { captions } from "./captions.js";
import { clock, total } from "./web/clock.js";
import { colourOf } from "./web/palette.js";

const WINDOW_SECONDS = 60; // that the lanes show while the sound goes on
const SPEAKING_SECONDS = 0.75; // past the latency, for which a speaker stays lit
const SHOWN_FIELDS = ["speaker", "name", "text", "doubtful", "unrecognised"]; // of a caption

export const byId = (id) => document.getElementById(id);

const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

export class View {
  #rows = new Map();
  #runs = []; // that the captions show
  #captioned = -1; // the meeting's count of changes when they were drawn
  #now = 0;
  #live = true;

  constructor(meeting, onName) {
    Object.assign(this, { meeting, onName });
    byId("lanes").replaceChildren();
    byId("captions").replaceChildren();
  }

  draw(now = this.#now, live = this.#live) {
    [this.#now, this.#live] = [now, live];
    const lanes = this.meeting.lanes();
    const names = this.meeting.names(lanes);
    const from = live ? Math.max(0, now - WINDOW_SECONDS) : 0;
    const span = live ? WINDOW_SECONDS : Math.max(1, now);
    const talk = total([...lanes.values()].flat()) || 1;
    const recently = now - this.meeting.start?.settings.latency - SPEAKING_SECONDS;
    for (const [speaker, row] of this.#rows) if (!lanes.has(speaker) && this.#rows.delete(speaker)) row.remove();
    for (const [speaker, stretches] of lanes) {
      const row = this.#rows.get(speaker) ?? this.#addRow(speaker);
      const speaking = live && stretches.some(({ end }) => end > recently);
      row.classList.toggle("speaking", speaking);
      row.classList.toggle("doubtful", speaking && Boolean(stretches.at(-1).provisional));
      this.#write(row.querySelector("bdi"), names.get(speaker));
      this.#write(row.querySelector(".share b"), `${Math.round((100 * total(stretches)) / talk)}%`);
      this.#write(row.querySelector(".share span"), clock(total(stretches)));
      const bars = stretches
        .filter(({ end }) => end > from)
        .map(({ start, end, type, provisional }) => {
          const bar = make("i", { className: type === "label" ? `unsettled ${provisional ? "provisional" : ""}` : "" });
          Object.assign(bar.style, {
            left: `${(100 * (start - from)) / span}%`,
            width: `${(100 * (end - start)) / span}%`,
          });
          return bar;
        });
      row.querySelector(".track").replaceChildren(...bars);
    }
    [...byId("axis").children].forEach((tick, place) => this.#write(tick, clock(from + (place * span) / 2)));
    byId("nobody").hidden = lanes.size > 0;
    byId("axis").hidden = byId("hint").hidden = !lanes.size;
    this.#write(byId("clock"), clock(now));
    if (this.#captioned !== this.meeting.changes) this.#drawCaptions(lanes, names);
  }

  #write(node, text) {
    if (node.textContent !== text) node.textContent = text; // or a click in progress would lose its target
  }

  #addRow(speaker) {
    const row = byId("lane").content.firstElementChild.cloneNode(true);
    const [button, input] = row.children;
    row.style.setProperty("--colour", colourOf(speaker));
    row.dataset.speaker = speaker;
    button.title = input.ariaLabel = `Name ${speaker}`;
    const edit = (editing) => ([input.hidden, button.hidden] = [!editing, editing]);
    const shown = () => this.meeting.timeline.nameOf(speaker) ?? "";
    button.onclick = () => {
      edit(true);
      input.value = shown();
      input.focus();
      input.select();
    };
    input.onblur = () => {
      if (input.value !== shown()) this.meeting.name(speaker, input.value);
      this.onName();
      edit(false);
      queueMicrotask(() => this.draw());
    };
    input.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") input.value = shown();
      input.blur();
      button.focus();
    };
    const later = [...byId("lanes").children].find((each) => each.dataset.speaker.slice(1) - speaker.slice(1) > 0);
    byId("lanes").insertBefore(row, later ?? null);
    this.#rows.set(speaker, row);
    return row;
  }

  // Only the paragraphs that changed are made again, so a long meeting stays quick and a selection stays.
  #drawCaptions(lanes, names) {
    const box = byId("captions");
    const runs = captions(this.meeting.timeline, lanes).map((run) => ({ ...run, name: names.get(run.speaker) }));
    const paragraphs = [...box.children];
    runs.forEach((run, place) => {
      const shown = this.#runs[place];
      if (!shown) box.append(paragraphOf(run));
      else if (SHOWN_FIELDS.some((key) => run[key] !== shown[key])) paragraphs[place].replaceWith(paragraphOf(run));
    });
    for (const paragraph of paragraphs.slice(runs.length)) paragraph.remove();
    [this.#runs, this.#captioned] = [runs, this.meeting.changes];
  }
}

function paragraphOf({ speaker, name, text, doubtful, unrecognised }) {
  const paragraph = make("p");
  paragraph.classList.toggle("doubtful", doubtful);
  paragraph.classList.toggle("unrecognised", unrecognised);
  paragraph.style.setProperty("--colour", colourOf(speaker));
  paragraph.append(make("bdi", { textContent: name ?? "" }), text);
  return paragraph;
}
