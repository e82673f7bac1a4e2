// The server's page. A file goes to OpenAI's endpoint, and the microphone to Vosk's WebSocket.
export {};

/** @typedef {{start: number, text: string}} Segment */
/**
 * @typedef {object} VoskMessage
 * @property {string} [partial]
 * @property {string} [text]
 * @property {{start: number}[]} [result]
 * @property {string} [error]
 */

const CHUNK_SECONDS = 0.2;

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(() => void) | null} Set while the microphone is on. */
let stopListening = null;

/** @param {string} text */
function showStatus(text, isError = false) {
  element("status").textContent = text;
  element("status").classList.toggle("error", isError);
}

/** @param {string} status */
function clearResults(status) {
  element("results").replaceChildren();
  element("partial").textContent = "";
  showStatus(status);
}

/** @param {Segment} segment */
function showSegment({ start, text }) {
  const time = document.createElement("time");
  const seconds = String(Math.floor(start % 60)).padStart(2, "0");
  time.textContent = `${Math.floor(start / 60)}:${seconds}`;
  const words = document.createElement("span");
  words.dir = "auto";
  words.textContent = text;
  const line = document.createElement("li");
  line.append(time, words);
  element("results").append(line);
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<any>} The answer's JSON.
 */
async function callApi(path, options = {}) {
  const headers = { Authorization: `Bearer ${element("key").value}` };
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) {
    element("key-label").hidden = false;
    throw new Error(element("key").value ? "That key is wrong." : "This server needs its API key.");
  }
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

async function listModels() {
  /** @type {{data: {id: string}[]}} */
  const { data } = await callApi("v1/models");
  element("model").replaceChildren(...data.map(({ id }) => new Option(id, id)));
  element("sources").disabled = false;
  showStatus("Ready.");
}

async function transcribeFile() {
  const [file] = element("recording").files || [];
  if (!file) return;
  const form = new FormData();
  form.set("file", file);
  form.set("model", element("model").value);
  form.set("language", element("language").value);
  form.set("response_format", "verbose_json");
  clearResults("Transcribing…");
  const start = performance.now();
  element("sources").disabled = true;
  try {
    /** @type {{duration: number, segments: Segment[]}} */
    const answer = await callApi("v1/audio/transcriptions", { method: "POST", body: form });
    answer.segments.forEach(showSegment);
    const seconds = (performance.now() - start) / 1000;
    showStatus(`${file.name}: ${answer.duration.toFixed(1)} s of audio in ${seconds.toFixed(1)} s`);
  } finally {
    element("sources").disabled = false;
    element("recording").value = ""; // So that the same file can be chosen again.
  }
}

/** @returns {Promise<WebSocket>} */
function openSocket() {
  const url = new URL(location.href.replace(/^http/, "ws"));
  url.hash = "";
  url.search = ["model", "language", "key"]
    .map((name) => `${name}=${encodeURIComponent(element(name).value)}`)
    .join("&");
  const socket = new WebSocket(url);
  return new Promise((resolve, reject) => {
    socket.onopen = () => resolve(socket);
    socket.onerror = () => reject(new Error("The server has refused the connection."));
  });
}

/** @param {VoskMessage} message */
function showLiveMessage({ partial, text, result, error }) {
  if (error) showStatus(error, true);
  if (text && result) showSegment({ start: result[0].start, text });
  element("partial").textContent = partial || "";
}

/**
 * Sends the microphone's samples in chunks of 16-bit numbers.
 * @param {MediaStream} microphone
 * @param {WebSocket} socket
 * @returns {Promise<() => void>} A function that ends the stream.
 */
async function streamMicrophone(microphone, socket) {
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
  socket.send(JSON.stringify({ config: { sample_rate: context.sampleRate } }));
  /** @type {number[]} */
  const waiting = [];
  const sendWaiting = () => socket.send(Int16Array.from(waiting.splice(0)));
  capture.port.onmessage = (/** @type {MessageEvent<Float32Array>} */ { data }) => {
    for (const sample of data) waiting.push(32767 * Math.max(-1, Math.min(1, sample)));
    if (waiting.length >= CHUNK_SECONDS * context.sampleRate) sendWaiting();
  };
  context.createMediaStreamSource(microphone).connect(capture);
  return () => {
    capture.port.onmessage = null;
    context.close();
    if (socket.readyState !== WebSocket.OPEN) return;
    sendWaiting();
    socket.send(JSON.stringify({ eof: 1 }));
  };
}

async function listen() {
  if (!navigator.mediaDevices) throw new Error("A microphone needs localhost or HTTPS.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  element("listen").disabled = element("recording").disabled = true;
  try {
    const socket = await openSocket();
    socket.onmessage = ({ data }) => showLiveMessage(JSON.parse(data));
    const closed = new Promise((resolve) => (socket.onclose = resolve));
    const endStream = await streamMicrophone(microphone, socket);
    clearResults("Listening…");
    element("listen").textContent = "Stop the microphone";
    element("listen").disabled = false;
    await Promise.race([closed, new Promise((resolve) => (stopListening = () => resolve(null)))]);
    element("listen").disabled = true;
    endStream();
    await closed;
    if (!element("status").classList.contains("error")) showStatus("Stopped.");
  } finally {
    stopListening = null;
    microphone.getTracks().forEach((track) => track.stop());
    element("listen").textContent = "Start the microphone";
    element("listen").disabled = element("recording").disabled = false;
  }
}

/** @param {() => Promise<void>} work */
const reporting = (work) => () => work().catch((error) => showStatus(error.message, true));

element("key").onchange = reporting(listModels);
element("recording").onchange = reporting(transcribeFile);
element("listen").onclick = reporting(async () => (stopListening ? stopListening() : listen()));
reporting(listModels)();
