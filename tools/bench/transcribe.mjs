// Prints the seconds that the WebAssembly module takes: node transcribe.mjs LINNET-JS MODEL WAV...
import { readFileSync } from "fs";

const WAV_HEADER_BYTES = 44;
const [library, model, ...files] = process.argv.slice(2);

/** @param {typeof import("../../src/web/linnet.js")} linnet */
async function main({ Recognizer }) {
  const session = (await Recognizer.load(readFileSync(model), { language: "en" })).session();
  const recordings = files.map(
    (file) => new Int16Array(Uint8Array.from(readFileSync(file)).buffer, WAV_HEADER_BYTES),
  );
  const start = performance.now();
  for (const samples of recordings) {
    session.accept(samples);
    session.finish();
    if (session.takeResults().length === 0) throw new Error("no words were heard");
  }
  console.log((performance.now() - start) / 1000);
}

import(library).then(main);
