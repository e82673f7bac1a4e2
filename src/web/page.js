import { Spectrogram } from "./spectrogram.js";

const element = (/** @type {string} */ id) =>
  /** @type {HTMLInputElement & HTMLCanvasElement} */ (document.getElementById(id));

/** @typedef {typeof import("./worker.js").jobs} Jobs */

/** @type {{model?: File, weights?: File}} */
const chosen = {};
let modelRate = 0;
/** @type {Run | undefined} */
let current;

const worker = new Worker("worker.js", { type: "module" });
/** @type {{resolve: (value: any) => void, reject: (error: Error) => void}[]} */
const waiting = [];

/** @param {MessageEvent<{value?: unknown, error?: string}>} answer */
worker.onmessage = ({ data: { value, error } }) => {
  const [{ resolve, reject }] = waiting.splice(0, 1);
  if (error === undefined) resolve(value);
  else reject(new Error(error));
};
worker.onerror = () => say("This browser cannot run the module in a worker.", true);

/**
 * Has the worker do a job, after those that it was given before.
 * @template {keyof Jobs} Name
 * @param {Name} job
 * @param {Parameters<Jobs[Name]>[0]} [argument]
 * @returns {Promise<Awaited<ReturnType<Jobs[Name]>>>}
 */
function ask(job, argument) {
  worker.postMessage({ job, argument });
  return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
}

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
  /** @param {number} rate */
  constructor(rate) {
    this.rate = rate;
    this.picture = new Spectrogram(element("picture"), rate);
    /** @type {import("./linnet.js").Word[]} */
    this.words = [];
    /** @type {import("./linnet.js").Word[]} */
    this.partialWords = [];
    /** @type {Float32Array[]} The microphone's chunks that wait for the worker. */
    this.backlog = [];
    this.isBusy = false;
    this.audioSeconds = 0;
    this.busySeconds = 0;
    this.drawnAt = 0;
    this.releaseMicrophone = () => {};
    element("results").replaceChildren();
    reporting(() => ask("reset"));
  }

  /** @param {Float32Array} samples */
  async accept(samples) {
    const progress = await ask("accept", { samples, rate: this.rate });
    this.audioSeconds += samples.length / this.rate;
    this.show(progress);
  }

  /**
   * While the worker is busy the chunks gather, so a slow model updates less often and loses none.
   * @param {Float32Array} chunk
   */
  async hear(chunk) {
    this.picture.add(chunk);
    this.draw();
    this.backlog.push(chunk);
    if (this.isBusy) return;
    this.isBusy = true;
    await this.accept(this.takeBacklog());
    if (current !== this) return;
    const progress = await ask("partial");
    this.show(progress);
    if (current === this) this.showPartial(progress.value.text, progress.value.words);
    this.isBusy = false;
  }

  takeBacklog() {
    return Float32Array.from(this.backlog.splice(0).flatMap((chunk) => [...chunk]));
  }

  /** @param {{results: import("./linnet.js").Result[], seconds: number}} progress */
  show({ results, seconds }) {
    const mostDrawn = 200;
    if (current && current !== this) return;
    for (const { text, words } of results) {
      const [line, time] = [document.createElement("li"), document.createElement("time")];
      const end = words[words.length - 1].end;
      time.textContent = `${words[0].start.toFixed(2)} – ${end.toFixed(2)} s`;
      line.append(time, " ", text);
      element("results").append(line);
      this.words = this.words.concat(words).slice(-mostDrawn);
    }
    this.busySeconds += seconds;
    const speed = this.audioSeconds / Math.max(this.busySeconds, 1e-3);
    element("speed").textContent = `${speed.toFixed(speed < 10 ? 1 : 0)} times real time.`;
  }

  /**
   * @param {string} text
   * @param {import("./linnet.js").Word[]} words
   */
  showPartial(text, words) {
    element("partial").textContent = text;
    this.partialWords = words;
  }

  /** @param {number} [leastPause] In milliseconds, since the last drawing. */
  draw(leastPause = 50) {
    if (performance.now() - this.drawnAt < leastPause) return;
    this.picture.draw(this.words.concat(this.partialWords));
    this.drawnAt = performance.now();
  }

  /** Lets go of the microphone, and of the page. */
  stop() {
    current = undefined;
    this.releaseMicrophone();
    element("listen").textContent = "Start the microphone";
    this.showPartial("", []);
  }

  async finish() {
    this.stop();
    const [, progress] = await Promise.all([this.accept(this.takeBacklog()), ask("finish")]);
    if (current) return;
    this.show(progress);
    this.draw(0);
    say("Done.");
  }
}

async function loadModel() {
  const { model, weights } = chosen;
  if (!model) return;
  if (current) current.stop();
  modelRate = 0;
  element("sources").disabled = true;
  say(`Loading ${model.name}…`);
  const keywords = element("keywords").value.trim() || undefined;
  useModel(await ask("load", { model, weights, keywords }), model.name);
}

/**
 * @param {number} rate
 * @param {string} name
 */
function useModel(rate, name) {
  modelRate = rate;
  element("sources").disabled = false;
  say(`${name} is ready.`);
}

/** @param {number} rate */
function startRun(rate) {
  if (current) current.stop();
  current = new Run(rate);
  return current;
}

/** @param {File} file */
async function play(file) {
  if (!modelRate) throw new Error("Choose a model first.");
  const rate = modelRate;
  const audio = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await file.arrayBuffer());
  const mixer = new OfflineAudioContext(1, audio.length, rate);
  const source = new AudioBufferSourceNode(mixer, { buffer: audio });
  source.connect(mixer.destination);
  source.start();
  const samples = (await mixer.startRendering()).getChannelData(0);
  const run = startRun(rate);
  say(`Reading ${file.name}…`);
  for (let first = 0; first < samples.length && current === run; first += rate) {
    const chunk = samples.slice(first, first + rate);
    run.picture.add(chunk);
    await run.accept(chunk);
    run.draw();
  }
  if (current === run) await run.finish();
}

async function toggleMicrophone() {
  if (current) return current.finish();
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
  capture.port.onmessage = ({ data }) => reporting(() => current === run && run.hear(data));
  run.releaseMicrophone = () => {
    stream.getTracks().forEach((track) => track.stop());
    context.close();
  };
  element("listen").textContent = "Stop";
  say("Listening…");
}

/**
 * A model's text may come with its weights.
 * @param {File[]} files
 */
function takeModel(files) {
  const isWeights = (/** @type {File} */ file) => file.name.endsWith(".safetensors");
  chosen.model = files.find((file) => !isWeights(file)) || chosen.model;
  chosen.weights = files.find(isWeights);
  reporting(loadModel);
}

/** @param {string} id */
const filesOf = (id) => Array.from(element(id).files || []);

element("model").onchange = () => filesOf("model").length > 0 && takeModel(filesOf("model"));
element("recording").onchange = () =>
  filesOf("recording").forEach((file) => reporting(() => play(file)));
element("keywords").onchange = () => reporting(loadModel);
element("listen").onclick = () => reporting(toggleMicrophone);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  const files = Array.from(event.dataTransfer ? event.dataTransfer.files : []);
  const recording = files.find((file) => /^(audio|video)/.test(file.type));
  if (recording) reporting(() => play(recording));
  else if (files.length > 0) takeModel(files);
};
