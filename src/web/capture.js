// Runs in the audio thread, and passes the microphone's samples to the page.

// The DOM's types lack this scope's own names.
const scope = /** @type {any} */ (globalThis); // eslint-disable-line no-undef

scope.registerProcessor("capture", class extends scope.AudioWorkletProcessor {
  /** @param {Float32Array[][]} inputs */
  process([[samples]]) {
    if (samples) this.port.postMessage(samples);
    return true;
  }
});
