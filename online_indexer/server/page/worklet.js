// Runs on the audio thread, and posts each tenth of a second as 16-bit samples. Each input is a channel.

const QUANTUM = 128; // samples that the browser brings at a time

class Frames extends AudioWorkletProcessor {
  filled = 0;

  constructor({ numberOfInputs }) {
    super();
    this.frame = new Int16Array(numberOfInputs * Math.round(sampleRate / 10));
  }

  process(inputs) {
    for (let place = 0; place < QUANTUM; place++) {
      for (const [samples] of inputs) {
        this.frame[this.filled++] = 32767 * Math.max(-1, Math.min(1, samples?.[place] ?? 0)); // a lost source has none
      }
      if (this.filled === this.frame.length) {
        this.port.postMessage(this.frame);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("frames", Frames);
