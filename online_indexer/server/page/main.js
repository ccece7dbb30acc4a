// The page's buttons and messages.

import { capture } from "./capture.js";
import { Link } from "./link.js";
import { Meeting } from "./meeting.js";
import { View, byId } from "./view.js";
import { download } from "./web/download.js";

const SILENT_SECONDS = 5;
const LISTENING = "Listening.";

let token = ""; // in memory only
let run = null; // the meeting on show: {meeting, view, link, sound, state, saved, soundAt}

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

const unsaved = () => Boolean(run?.sound || (run?.meeting.timeline.speakers.length && run.saved !== run.meeting.log()));

async function start(sources) {
  if (unsaved() && !confirm("Start again, and discard what was heard? It has not been downloaded.")) return;
  const next = { meeting: new Meeting(), state: "connecting", soundAt: 0 };
  for (const button of byId("starting").querySelectorAll("button")) button.disabled = true;
  try {
    await checkServer();
    say("Waiting for your permission.");
    next.sound = await capture(sources, (frame) => hear(next, frame), () => stop("The sound’s source went away. "));
    run?.link.abandon();
    run = Object.assign(next, { view: new View(next.meeting) });
    run.link = new Link(run.sound.rate, token, run.meeting, follow);
    follow("connecting");
  } finally {
    for (const button of byId("starting").querySelectorAll("button")) button.disabled = false;
  }
}

function hear(from, frame) {
  if (from !== run || !run.sound) return;
  const peak = frame.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  byId("level").value = 20 * Math.log10(Math.max(peak, 1) / 32768);
  if (peak > 1) run.soundAt = run.link.seconds;
  run.link.send(frame);
  if (run.state !== "connected" || !run.sound) return;
  const silent = run.link.seconds - run.soundAt > SILENT_SECONDS;
  say(silent ? "No sound is coming in. Is it muted?" : LISTENING, silent);
}

function stop(cause = "") {
  if (!run.sound) return;
  run.sound.stop();
  Object.assign(run, { sound: null, cause });
  run.link.finish();
  follow(run.state);
}

function follow(state, cause) {
  if (state === "overdue") return stop("The server was away for ten minutes. ");
  run.state = state;
  if (state === "failed" && run.sound) {
    run.sound.stop();
    run.sound = null;
  }
  const stopped = `${run.cause ?? ""}Stopped.`;
  const messages = {
    connecting: run.sound ? "Connecting." : stopped,
    connected: run.sound ? LISTENING : `${stopped} Finishing.`,
    lost: run.sound
      ? "The server is lost. Reconnecting. What was heard is kept, and the sound since will be sent."
      : `${stopped} The server is lost, so the end is missing until it returns. The log so far can be downloaded.`,
    finished: stopped,
    failed: `The server ended the stream: ${cause}. What was heard is kept.`,
  };
  say(messages[state], state === "lost" || state === "failed" || Boolean(run.cause));
  if (state === "lost") checkServer().catch(() => {}); // it may have come back with another token
  byId("starting").hidden = Boolean(run.sound) || state === "connected";
  byId("stop").hidden = byId("level").hidden = !run.sound;
  byId("meter").hidden = false;
  byId("log").hidden = byId("report").hidden = Boolean(run.sound) || state === "connected" || !run.meeting.start;
  draw();
}

const draw = () => run?.view.draw(run.link.seconds, Boolean(run.sound));

const title = () => `meeting-${run.meeting.start.started_at.slice(0, 16).replace("T", "-").replace(":", "")}`;

function saveLog() {
  download([(run.saved = run.meeting.log())], `${title()}.jsonl`);
}

async function saveReport() {
  const [log, body] = [run.meeting.log(), new FormData()];
  body.append("file", new Blob([log]), `${title()}.jsonl`);
  download([await (await request("v1/report", { method: "POST", body })).blob()], `${title()}.html`);
  run.saved = log;
}

async function unlock() {
  token = byId("token").value.trim();
  if (run) run.link.token = token;
  await checkServer();
  byId("token").value = "";
  if (!run) say("The token is right.");
}

const reporting = (action) => async (event) => {
  event?.preventDefault();
  try {
    await action();
  } catch (error) {
    say(error.message, true);
  }
};

const withMe = byId("with-me").firstElementChild;
byId("microphone").onclick = reporting(() => start({ useTab: false, useMicrophone: true }));
byId("tab").onclick = reporting(() => start({ useTab: true, useMicrophone: withMe.checked }));
byId("tab").hidden = byId("with-me").hidden = !navigator.mediaDevices?.getDisplayMedia;
byId("stop").onclick = () => stop();
byId("log").onclick = reporting(saveLog);
byId("report").onclick = reporting(saveReport);
byId("unlock").onsubmit = reporting(unlock);
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
setInterval(() => run && !["finished", "failed"].includes(run.state) && draw(), 250);
reporting(checkServer)();
