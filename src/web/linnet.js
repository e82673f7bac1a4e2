// Linnet for browsers and Node. It has the interface of api/recognizer.h.
import createCore from "./linnet-core.mjs";

/** @typedef {{text: string, start: number, end: number, confidence: number}} Word */
/** @typedef {{text: string, score: number}} Alternative */
/**
 * The rule, the tags and the misfit come from a grammar.
 * @typedef {{text: string, words: Word[], alternatives: Alternative[], rule: string,
 *   tags: Record<string, string>, misfit: number, isWakeWord: boolean}} Result
 */
/** @typedef {Float32Array | Int16Array} Samples One channel; floats lie between -1 and 1. */
/** @typedef {ArrayBuffer | Uint8Array} Bytes */
/**
 * The search options of nnet-transcribe, such as {keywords: ["alexa"], lmWeight: 0.5}.
 * vad, graph, wakeModel and a text model's weights take the file's bytes. words, lm, grammar,
 * hotWordsFile, graphWords and graphLexicon take its bytes or its text.
 * @typedef {Record<string, string | number | string[] | Bytes | undefined>} Options
 */

/** @type {import("./linnet-core.mjs").Core} */
let core;
/** @type {Promise<void> | undefined} */
let starting;

function start() {
  if (!starting) starting = createCore().then((made) => void (core = made));
  return starting;
}

/** @returns {never} */
function fail() {
  throw new Error(core.UTF8ToString(core._linnet_last_error()));
}

/** @param {number} status */
function checked(status) {
  return status < 0 ? fail() : status;
}

/**
 * Copies arrays into the module's memory for the length of a call.
 * @template T
 * @param {ArrayBufferView[]} arrays
 * @param {(...addresses: number[]) => T} work
 */
function withCopies(arrays, work) {
  const addresses = arrays.map((array) => core._malloc(array.byteLength + 1));
  try {
    if (addresses.includes(0)) throw new Error("out of memory");
    arrays.forEach(({ buffer, byteOffset, byteLength }, index) =>
      core.HEAPU8.set(new Uint8Array(buffer, byteOffset, byteLength), addresses[index]));
    return work(...addresses);
  } finally {
    addresses.forEach((address) => core._free(address));
  }
}

/**
 * The module takes text in NFC, with plain spaces.
 * @param {string} text
 */
function encoded(text) {
  const visible = text.replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, "");
  return new TextEncoder().encode(visible.replace(/[^\S\r\n]/g, " ").normalize("NFC"));
}

/** @param {Bytes} bytes */
function viewOf(bytes) {
  if (bytes instanceof Uint8Array) return bytes;
  if (bytes instanceof ArrayBuffer) return new Uint8Array(bytes);
  throw new TypeError("expected a file's bytes, as an ArrayBuffer or a Uint8Array");
}

/** @param {Samples} samples */
function asFloats(samples) {
  if (samples instanceof Float32Array) return samples;
  if (samples instanceof Int16Array) return Float32Array.from(samples, (value) => value / 32768);
  throw new TypeError("expected samples in a Float32Array or an Int16Array");
}

/**
 * @param {number} options
 * @param {string} key
 * @param {string | number | string[] | Bytes} value
 */
function setOption(options, key, value) {
  const name = encoded(key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) + "\0");
  const isBinary = ["vad", "graph", "wakeModel", "weights"].includes(key);
  const isText =
    ["words", "lm", "grammar", "hotWordsFile", "graphWords", "graphLexicon"].includes(key);
  if (!isBinary && !isText) {
    const text = encoded(`${value}\0`);
    checked(withCopies([name, text], (...both) => core._linnet_options_set(options, ...both)));
    return;
  }
  const bytes = typeof value === "string" || Array.isArray(value)
    ? encoded([value].flat().join("\n"))
    : viewOf(/** @type {Bytes} */ (value));
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const isCompactLm = key === "lm" && bytes[0] === 0x89;
  const file = isBinary || isCompactLm ? bytes : encoded(decoder.decode(bytes));
  checked(withCopies([name, file], (...both) =>
    core._linnet_options_set_file(options, ...both, file.length)));
}

/**
 * Reads a linnet_result, as wasm32 lays it out.
 * @param {number} address
 * @returns {Result}
 */
function resultAt(address) {
  const memory = new DataView(core.HEAPU8.buffer);
  const integer = (/** @type {number} */ at) => memory.getUint32(at, true);
  const double = (/** @type {number} */ at) => memory.getFloat64(at, true);
  const text = (/** @type {number} */ at) => core.UTF8ToString(integer(at));
  const places = (/** @type {number} */ at, /** @type {number} */ size) =>
    Array.from({ length: integer(at + 4) }, (_, index) => integer(at) + index * size);
  return {
    text: text(address),
    words: places(address + 4, 32).map((at) => ({
      text: text(at + 24), start: double(at), end: double(at + 8), confidence: double(at + 16),
    })),
    alternatives: places(address + 12, 16).map((at) => ({ text: text(at + 8), score: double(at) })),
    rule: text(address + 20),
    tags: Object.fromEntries(places(address + 24, 8).map((at) => [text(at), text(at + 4)])),
    misfit: double(address + 32),
    isWakeWord: integer(address + 40) !== 0,
  };
}

/** One stream of audio, in chunks of any size. Call free when it is no longer needed. */
export class Session {
  /** @param {Recognizer} recognizer */
  constructor(recognizer) {
    /** @private */
    this.handle = core._linnet_session_new(recognizer.handle) || fail();
  }

  /**
   * @param {Samples} samples
   * @param {number} [rate] 0 is the model's.
   */
  accept(samples, rate = 0) {
    checked(withCopies([asFloats(samples)], (address) =>
      core._linnet_session_accept(this.handle, address, samples.length, rate)));
  }

  /**
   * For a hybrid model: all of a recording that is at hand, before its first chunk is accepted.
   * @param {Samples} samples
   * @param {number} [rate]
   */
  preview(samples, rate = 0) {
    checked(withCopies([asFloats(samples)], (address) =>
      core._linnet_session_preview(this.handle, address, samples.length, rate)));
  }

  /**
   * A chunk for each of several sessions of one recogniser, batched.
   * @param {Session[]} sessions
   * @param {Samples[]} chunks
   * @param {number} [rate]
   */
  static acceptMany(sessions, chunks, rate = 0) {
    if (sessions.length !== chunks.length) throw new Error("expected a chunk for each session");
    const handles = Uint32Array.from(sessions, (session) => session.handle);
    const counts = Int32Array.from(chunks, (chunk) => chunk.length);
    checked(withCopies(chunks.map(asFloats), (...addresses) =>
      withCopies([handles, Uint32Array.from(addresses), counts], (all, samples, sizes) =>
        core._linnet_session_accept_many(all, sessions.length, samples, sizes, rate))));
  }

  /** Ends the recording. The next chunk starts another. */
  finish() {
    checked(core._linnet_session_finish(this.handle));
  }

  /** Drops the recording, and the results that were not taken. */
  reset() {
    checked(core._linnet_session_reset(this.handle));
  }

  /** Those that have become final since the last call. */
  takeResults() {
    const results = [];
    for (let next; (next = core._linnet_session_next_result(this.handle)); ) {
      results.push(resultAt(next));
    }
    return results;
  }

  /** The best guess at the words after those. */
  partial() {
    return resultAt(core._linnet_session_partial(this.handle) || fail());
  }

  free() {
    core._linnet_session_free(this.handle);
    this.handle = 0;
  }
}

/** A model and a search. Call free when it is no longer needed; its sessions may go on. */
export class Recognizer {
  /**
   * @param {Bytes} model
   * @param {Options} [options]
   */
  static async load(model, options = {}) {
    await start();
    const bytes = viewOf(model);
    const given = core._linnet_options_new();
    try {
      for (const [key, value] of Object.entries(options)) {
        if (value !== undefined) setOption(given, key, value);
      }
      return new Recognizer(withCopies([bytes], (address) =>
        core._linnet_recognizer_from_memory(address, bytes.length, given)) || fail());
    } finally {
      core._linnet_options_free(given);
    }
  }

  /**
   * @private
   * @param {number} handle
   */
  constructor(handle) {
    this.handle = handle;
    this.sampleRate = core._linnet_recognizer_sample_rate(handle);
  }

  session() {
    return new Session(this);
  }

  free() {
    core._linnet_recognizer_free(this.handle);
    this.handle = 0;
  }
}

/**
 * The network's own outputs for a whole recording, a row for each frame.
 * @param {Bytes} model
 * @param {Samples} samples
 * @param {number} [rate]
 */
export async function forward(model, samples, rate = 0) {
  await start();
  const bytes = viewOf(model);
  const network =
    withCopies([bytes], (at) => core._linnet_model_from_memory(at, bytes.length, 0)) || fail();
  const width = core._linnet_model_output_dim(network);
  const stream = core._linnet_stream_new(network);
  const rows = (/** @type {number} */ count) => Array.from({ length: checked(count) }, (_, row) => {
    const first = core._linnet_stream_output(stream) + 4 * width * row;
    return new Float32Array(core.HEAPU8.buffer.slice(first, first + 4 * width));
  });
  try {
    const known = rows(withCopies([asFloats(samples)], (address) =>
      core._linnet_stream_accept_audio(stream, address, samples.length, rate)));
    return known.concat(rows(core._linnet_stream_finish(stream)));
  } finally {
    core._linnet_stream_free(stream);
    core._linnet_model_free(network);
  }
}
