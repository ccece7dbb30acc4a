// The sound, which is unpacked only when it is first wanted, and the views that follow it.

const TAIL = 0.1; // seconds played after a turn, as MP3 delays the sound by nearly that much
const HANDS_OFF = 4000; // milliseconds for which the views stay where the reader has scrolled them

const audio = document.querySelector("audio");
const speedField = byId("speed");
let cue = { start: 0, end: Infinity }; // what Play plays
let position = 0; // where in it
let scrolledAt = -Infinity;
let spokenPlace = -1;

function setCue(start, end = Infinity) {
  audio.pause();
  [cue, position, scrolledAt] = [{ start, end: end + TAIL }, start, -Infinity];
  movePlayhead(start, true);
}

function play() {
  if (!byId("soundtrack")) return;
  if (position >= Math.min(cue.end, data.sound)) position = cue.start;
  if (position >= data.sound) return say(`The recording ends at ${clock(data.sound)}, before this.`);
  audio.src ||= URL.createObjectURL(new Blob([unpacked("soundtrack")], { type: "audio/mpeg" }));
  audio.currentTime = position;
  audio.play().catch((error) => {
    if (error.name !== "AbortError") say("This browser cannot play the recording.");
  });
}

const togglePlay = () => (audio.paused ? play() : audio.pause());

function setSpeed() {
  audio.defaultPlaybackRate = audio.playbackRate = Number(speedField.value); // loading the sound resets it to the default
}

function changeSpeed(step) {
  speedField.selectedIndex = Math.min(Math.max(speedField.selectedIndex + step, 0), speedField.length - 1);
  setSpeed();
  say(`Speed: ${speedField.selectedOptions[0].text}`);
}

function follow() {
  if (audio.paused) return;
  position = audio.currentTime;
  if (position >= cue.end) audio.pause();
  const following = performance.now() - scrolledAt > HANDS_OFF;
  movePlayhead(position, following);
  const next = wordFrom(position);
  const place = meeting.words[next]?.start <= position + TAIL ? next : -1;
  if (place === spokenPlace) return;
  spokenPlace = place;
  markWords("spoken", place < 0 ? [] : [place]);
  if (following) revealWord(place);
}

let animation;
function animate() {
  cancelAnimationFrame(animation);
  follow();
  byId("play").textContent = audio.paused ? "Play" : "Pause";
  if (!audio.paused) animation = requestAnimationFrame(animate);
}

speedField.addEventListener("change", setSpeed);
audio.addEventListener("play", animate);
audio.addEventListener("pause", animate);
audio.addEventListener("ended", () => (position = cue.start));
audio.addEventListener("timeupdate", follow); // a hidden tab gets no animation frames
for (const scroller of [view, transcript]) {
  for (const type of ["wheel", "touchmove", "pointerdown"]) {
    scroller.addEventListener(type, () => (scrolledAt = performance.now()), { passive: true });
  }
}
