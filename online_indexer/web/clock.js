// Times and stretches of time. A stretch has a `start` and an `end`, in seconds.

export const length = (stretch) => stretch.end - stretch.start;
export const total = (stretches) => stretches.reduce((sum, stretch) => sum + length(stretch), 0);
export const overlap = (a, b) => Math.min(a.end, b.end) - Math.max(a.start, b.start); // negative for a distance
export const fromTo = (stretch) => `${clock(stretch.start)} to ${clock(stretch.end)}`;

// 1:05, or 1:01:05 from an hour on.
export function clock(time) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = time < 3600 ? Math.floor(time / 60) : `${Math.floor(time / 3600)}:${two((time / 60) % 60)}`;
  return `${minutes}:${two(time % 60)}`;
}

// A length of time, to the precision that a reader cares for.
export function span(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const parts = clock(Math.round(seconds)).split(":");
  return parts.length > 2 ? `${parts[0]} h ${parts[1]} min` : `${parts[0]} min ${parts[1]} s`;
}
