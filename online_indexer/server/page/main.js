// The page's buttons and messages.

import { canShareTabAudio, capture } from "./capture.js";
import { Link } from "./link.js";
import { Meeting } from "./meeting.js";
import { View, byId } from "./view.js";
import { clock } from "./web/clock.js";
import { download } from "./web/download.js";

const SILENT_SECONDS = 5;
const WELCOME = byId("status").textContent;

let token = ""; // in memory only
let run = null; // the meeting on show: {meeting, view, link, sound, state, cause, notice, saved, soundSaved, soundAt}

function say(text, trouble = false) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("trouble", trouble);
}

async function request(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) {
    byId("unlock").hidden = false;
    throw new Error(token ? "The server does not accept that token." : "This server needs its token.");
  }
  const answer = await response?.json().catch(() => null);
  throw new Error(answer ? `The server refused: ${answer.message}.` : "The server cannot be reached.");
}

async function checkServer() {
  const status = await (await request("v1/status")).json();
  byId("unlock").hidden = true;
  byId("words").hidden = !status.words && !run?.meeting.timeline.words.length;
  if (!status.accepting) throw new Error("The server is full. Try again in a while.");
}

// Whether the server has yet to get through some sound, and the page holds the only copy.
const soundWaits = () => Boolean(run && run.state !== "finished" && run.link.seconds > run.link.keptSince);

function unsaved() {
  if (!run) return false;
  const logUnsaved = run.meeting.timeline.speakers.length > 0 && run.saved !== run.meeting.log();
  return Boolean(run.sound) || logUnsaved || (soundWaits() && !run.soundSaved);
}

async function start(sources) {
  const what = soundWaits() ? "what was heard, and the sound that the server has not processed" : "what was heard";
  if (unsaved() && !confirm(`Start again, and discard ${what}? It has not been downloaded.`)) return;
  const next = { meeting: new Meeting(), state: "connecting", notice: "", soundAt: 0 };
  for (const button of byId("starting").querySelectorAll("button")) button.disabled = true;
  try {
    await checkServer();
    say("Waiting for your permission.");
    next.sound = await capture(sources, (frame) => takeFrame(next, frame), loseSource);
    run?.link.close();
    run = Object.assign(next, { view: new View(next.meeting, () => next.link.tellNames()) });
    run.link = new Link(run.sound, token, run.meeting, follow);
    follow("connecting");
  } finally {
    for (const button of byId("starting").querySelectorAll("button")) button.disabled = false;
  }
}

function takeFrame(from, frame) {
  if (from !== run || !run.sound) return;
  const peak = frame.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  byId("level").value = 20 * Math.log10(Math.max(peak, 1) / 32768);
  if (peak > 1) run.soundAt = run.link.seconds;
  run.link.send(frame);
  if (run.state === "connected") sayState();
}

function loseSource(source, anotherIsLeft) {
  if (anotherIsLeft) run.notice = `The sound of the ${source} went away, and the other source goes on. `;
  else stop(`The sound of the ${source} went away. `);
}

function stop(notice = "") {
  if (!run.sound) return;
  run.sound.stop();
  Object.assign(run, { sound: null, notice });
  run.link.finish();
  follow(run.state, run.cause);
  sayState();
}

function follow(state, cause) {
  if (state === "overdue") return stop("The server was away for ten minutes. ");
  const stillLost = state === "lost" && run.state === "lost"; // which is no news, and must not wipe an error away
  Object.assign(run, { state, cause });
  if (state === "failed" && run.sound) {
    run.sound.stop();
    run.sound = null;
  }
  if (!stillLost) sayState();
  if (state === "lost") checkServer().catch(() => {}); // it may have come back with another token
  const busy = Boolean(run.sound) || state === "connected" || state === "connecting";
  byId("starting").hidden = busy;
  byId("stop").hidden = byId("level").hidden = !run.sound;
  byId("meter").hidden = false;
  byId("log").hidden = byId("report").hidden = busy || !run.meeting.start;
  byId("sound").hidden = busy || !soundWaits();
  draw();
}

function sayState() {
  if (!run) return say(WELCOME);
  const { state, sound, link, notice } = run;
  const silent = sound && state === "connected" && link.seconds - run.soundAt > SILENT_SECONDS;
  const since = `sound from ${clock(link.keptSince)} on`;
  const outage = (what) =>
    sound
      ? `${what}. What was heard is kept, and the sound since will be sent.`
      : `Stopped. ${what}, so the ${since} is not fully processed. Keep this page open, or download that sound.`;
  const loss = soundWaits() ? `The ${since} is not fully processed: download it, or it is lost.` : "";
  const messages = {
    connecting: sound ? "Connecting." : "Stopped. Finishing.",
    connected: silent ? "No sound is coming in. Is it muted?" : sound ? "Listening." : "Stopped. Finishing.",
    stalled: outage("The server is not answering"),
    lost: outage("The server is lost, and the page is reconnecting"),
    finished: "Stopped.",
    failed: `The server ended the stream: ${run.cause}. ${loss}`,
  };
  say(notice + messages[state], Boolean(notice || silent) || ["stalled", "lost", "failed"].includes(state));
}

const draw = () => run?.view.draw(run.link.seconds, Boolean(run.sound));

function title() {
  const started = run.meeting.start?.started_at ?? new Date().toISOString();
  return `meeting-${started.slice(0, 16).replace("T", "-").replace(":", "")}`;
}

function saveLog() {
  download([(run.saved = run.meeting.log())], `${title()}.jsonl`);
}

function saveSound() {
  download(run.link.backlog.wav(run.link.keptSince), `${title()}-from-${Math.round(run.link.keptSince)}s.wav`);
  run.soundSaved = true;
}

// The server says nothing until the report is made, so the progress is the time so far.
async function saveReport() {
  const [owner, log, name, body] = [run, run.meeting.log(), title(), new FormData()];
  body.append("file", new Blob([log]), `${name}.jsonl`);
  const [began, label] = [Date.now(), byId("making").lastElementChild];
  const tick = () => (label.textContent = `Making the report: ${clock((Date.now() - began) / 1000)}`);
  const ticking = setInterval(tick, 500);
  tick();
  [byId("making").hidden, byId("report").disabled] = [false, true];
  try {
    download([await (await request("v1/report", { method: "POST", body })).blob()], `${name}.html`);
    owner.saved = log;
  } finally {
    clearInterval(ticking);
    [byId("making").hidden, byId("report").disabled] = [true, false];
  }
}

async function unlock() {
  token = byId("token").value.trim();
  if (run) run.link.token = token;
  await checkServer();
  byId("token").value = "";
  return run ? undefined : "The token is right.";
}

// An action's error stays until the next action works. That one may return a message of its own.
const reporting = (action) => async (event) => {
  event?.preventDefault();
  try {
    const message = await action();
    if (message) say(message);
    else sayState();
  } catch (error) {
    say(error.message, true);
  }
};

const withMe = byId("with-me").firstElementChild;
byId("microphone").onclick = reporting(() => start({ useTab: false, useMicrophone: true }));
byId("tab").onclick = reporting(() => start({ useTab: true, useMicrophone: withMe.checked }));
byId("tab").hidden = byId("with-me").hidden = !canShareTabAudio;
byId("stop").onclick = () => stop();
byId("log").onclick = reporting(saveLog);
byId("sound").onclick = reporting(saveSound);
byId("report").onclick = reporting(saveReport);
byId("unlock").onsubmit = reporting(unlock);
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
setInterval(() => run && !["finished", "failed"].includes(run.state) && draw(), 250);
reporting(checkServer)();
