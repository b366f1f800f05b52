// Collects the microphone's samples on the audio thread, and posts a window every `hop`.
class Windower extends AudioWorkletProcessor {
  constructor({ processorOptions: { length, hop } }) {
    super();
    this.window = new Float32Array(length);
    this.hop = hop;
    this.start = this.filled = 0;
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.window[this.filled++] = sample;
      if (this.filled === this.window.length) {
        this.port.postMessage([this.start, this.window]);
        this.window.copyWithin(0, this.hop);
        this.filled -= this.hop;
        this.start += this.hop;
      }
    }
    return true;
  }
}

registerProcessor("windower", Windower);
