// Runs on the audio thread, and posts each tenth of a second as 16-bit samples.

class Frames extends AudioWorkletProcessor {
  frame = new Int16Array(Math.round(sampleRate / 10));
  filled = 0;

  process([[samples = new Float32Array(128)]]) {
    for (const sample of samples) {
      this.frame[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled === this.frame.length) {
        this.port.postMessage(this.frame);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("frames", Frames);
