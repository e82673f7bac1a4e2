// Runs the model for the page, which stays free to draw and to take the microphone's samples.
import { Recognizer } from "./linnet.js";

/** @type {Recognizer | undefined} */
let recognizer;
/** @type {import("./linnet.js").Session | undefined} */
let session;

/** @param {Recognizer} [next] */
function useRecognizer(next) {
  if (session) session.free();
  if (recognizer) recognizer.free();
  recognizer = next;
  session = next && next.session();
}

/**
 * @template T
 * @param {(session: import("./linnet.js").Session) => T} work
 */
function progressAfter(work) {
  if (!session) throw new Error("Choose a model first.");
  const start = performance.now();
  const value = work(session);
  const results = session.takeResults();
  return { value, results, seconds: (performance.now() - start) / 1000 };
}

export const jobs = {
  /** @param {{model: File, weights?: File, keywords?: string}} choice */
  async load({ model, weights, keywords }) {
    useRecognizer(); // The old model makes room first.
    const options = { keywords, weights: weights && (await weights.arrayBuffer()) };
    const loaded = await Recognizer.load(await model.arrayBuffer(), options);
    useRecognizer(loaded);
    return loaded.sampleRate;
  },
  reset: () => progressAfter((live) => live.reset()),
  /** @param {{samples: Float32Array, rate: number}} chunk */
  accept: ({ samples, rate }) => progressAfter((live) => live.accept(samples, rate)),
  finish: () => progressAfter((live) => live.finish()),
  partial: () => progressAfter((live) => live.partial()),
};

// One job at a time, in the order that they came, although loading waits for its files.
let latest = Promise.resolve();

/** @param {MessageEvent<{job: keyof jobs, argument: any}>} message */
self.onmessage = ({ data: { job, argument } }) => {
  latest = latest.then(async () => {
    try {
      postMessage({ value: await jobs[job](argument) });
    } catch (error) {
      postMessage({ error: error instanceof Error ? error.message : String(error) });
    }
  });
};
