import { Recognizer } from "./linnet.js";
import { Spectrogram } from "./spectrogram.js";

const element = (/** @type {string} */ id) =>
  /** @type {HTMLInputElement & HTMLCanvasElement} */ (document.getElementById(id));

/** @type {File | undefined} */
let modelFile;
/** @type {Recognizer | undefined} */
let recognizer;
/** @type {Run | undefined} */
let current;

/**
 * @param {string} text
 * @param {boolean} [isError]
 */
function say(text, isError = false) {
  element("status").textContent = text;
  element("status").classList.toggle("error", isError);
}

/** @param {() => unknown} work */
async function reporting(work) {
  try {
    await work();
  } catch (error) {
    say(error instanceof Error ? error.message : String(error), true);
  }
}

/** One recording, on its way through the model and on to the page. */
class Run {
  /**
   * @param {Recognizer} model
   * @param {number} rate
   */
  constructor(model, rate) {
    this.session = model.session();
    this.rate = rate;
    this.picture = new Spectrogram(element("picture"), rate);
    /** @type {import("./linnet.js").Word[]} */
    this.words = [];
    this.audioSeconds = 0;
    this.busySeconds = 0;
    this.shownAt = 0;
    this.releaseMicrophone = () => {};
    element("results").replaceChildren();
  }

  /** @param {() => void} work */
  timed(work) {
    const start = performance.now();
    work();
    this.busySeconds += (performance.now() - start) / 1000;
  }

  /** @param {Float32Array} samples */
  accept(samples) {
    this.timed(() => this.session.accept(samples, this.rate));
    this.audioSeconds += samples.length / this.rate;
    this.picture.add(samples);
    if (performance.now() - this.shownAt > 50) this.show();
  }

  show() {
    const mostDrawn = 200;
    for (const { text, words } of this.session.takeResults()) {
      const [line, time] = [document.createElement("li"), document.createElement("time")];
      const end = words[words.length - 1].end;
      time.textContent = `${words[0].start.toFixed(2)} – ${end.toFixed(2)} s`;
      line.append(time, " ", text);
      element("results").append(line);
      this.words = this.words.concat(words).slice(-mostDrawn);
    }
    const partial = this.session.partial();
    element("partial").textContent = partial.text;
    this.picture.draw(this.words.concat(partial.words));
    const speed = this.audioSeconds / Math.max(this.busySeconds, 1e-3);
    element("speed").textContent = `${speed.toFixed(speed < 10 ? 1 : 0)} times real time.`;
    this.shownAt = performance.now();
  }

  finish() {
    current = undefined;
    this.releaseMicrophone();
    element("listen").textContent = "Start the microphone";
    try {
      this.timed(() => this.session.finish());
      this.show();
      say("Done.");
    } finally {
      this.session.free();
    }
  }
}

async function loadModel() {
  if (!modelFile) return;
  if (current) current.finish();
  if (recognizer) recognizer.free();
  recognizer = undefined;
  element("sources").disabled = true;
  say(`Loading ${modelFile.name}…`);
  const keywords = element("keywords").value.trim() || undefined;
  const { name } = modelFile;
  useModel(await Recognizer.load(await modelFile.arrayBuffer(), { keywords }), name);
}

/**
 * @param {Recognizer} loaded
 * @param {string} name
 */
function useModel(loaded, name) {
  if (recognizer) recognizer.free(); // Another may have been chosen while this one loaded.
  recognizer = loaded;
  element("sources").disabled = false;
  say(`${name} is ready.`);
}

/** @param {number} rate */
function startRun(rate) {
  if (!recognizer) throw new Error("Choose a model first.");
  if (current) current.finish();
  current = new Run(recognizer, rate);
  return current;
}

/** @param {File} file */
async function play(file) {
  if (!recognizer) throw new Error("Choose a model first.");
  const rate = recognizer.sampleRate;
  const audio = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await file.arrayBuffer());
  const mixer = new OfflineAudioContext(1, audio.length, rate);
  const source = new AudioBufferSourceNode(mixer, { buffer: audio });
  source.connect(mixer.destination);
  source.start();
  const samples = (await mixer.startRendering()).getChannelData(0);
  const run = startRun(rate);
  say(`Reading ${file.name}…`);
  for (let first = 0; first < samples.length && current === run; first += rate) {
    run.accept(samples.subarray(first, first + rate));
    await new Promise((resume) => setTimeout(resume)); // So that the page is drawn.
  }
  if (current === run) run.finish();
}

async function toggleMicrophone() {
  if (current || !recognizer) {
    if (current) current.finish();
    return;
  }
  const stream = await navigator.mediaDevices.getUserMedia({
    audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit",
  });
  context.createMediaStreamSource(stream).connect(capture);
  const run = startRun(context.sampleRate);
  capture.port.onmessage = ({ data }) => reporting(() => current === run && run.accept(data));
  run.releaseMicrophone = () => {
    stream.getTracks().forEach((track) => track.stop());
    context.close();
  };
  element("listen").textContent = "Stop";
  say("Listening…");
}

/**
 * @param {FileList | null} files
 * @param {(file: File) => boolean} isModel
 */
function take(files, isModel) {
  const file = files && files[0];
  if (!file) return;
  if (isModel(file)) modelFile = file;
  reporting(() => (isModel(file) ? loadModel() : play(file)));
}

element("model").onchange = () => take(element("model").files, () => true);
element("recording").onchange = () => take(element("recording").files, () => false);
element("keywords").onchange = () => reporting(loadModel);
element("listen").onclick = () => reporting(toggleMicrophone);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  const isModel = (/** @type {File} */ file) => !/^(audio|video)/.test(file.type);
  if (event.dataTransfer) take(event.dataTransfer.files, isModel);
};
