// The sound that the server may still need: all since its latest snapshot.

export class Backlog {
  #frames = []; // {start, samples}, interleaved; `start` counts the samples of all channels
  #received = 0;

  constructor(rate, channels) {
    Object.assign(this, { rate, channels });
  }

  // The stream time at which it ends.
  get seconds() {
    return this.#received / this.channels / this.rate;
  }

  add(samples) {
    this.#frames.push({ start: this.#received, samples });
    this.#received += samples.length;
  }

  since(seconds) {
    const from = this.#position(seconds);
    return this.#after(from).map(({ start, samples }) => samples.subarray(Math.max(0, from - start)));
  }

  forgetBefore(seconds) {
    this.#frames = this.#after(this.#position(seconds));
  }

  // The parts of a WAV file.
  wav(seconds) {
    const parts = this.since(seconds);
    const bytes = parts.reduce((sum, part) => sum + part.byteLength, 0);
    const [{ rate, channels }, frameBytes] = [this, 2 * this.channels];
    const [short, long] = [(...values) => Uint16Array.from(values), (...values) => Uint32Array.from(values)];
    const format = [short(1, channels), long(rate, rate * frameBytes), short(frameBytes, 16)];
    return ["RIFF", long(36 + bytes), "WAVEfmt ", long(16), ...format, "data", long(bytes), ...parts];
  }

  #position(seconds) {
    return Math.round(seconds * this.rate) * this.channels;
  }

  #after(position) {
    return this.#frames.filter(({ start, samples }) => start + samples.length > position);
  }
}
