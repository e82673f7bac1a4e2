// Prints what the module gives in Node: node module.mjs LINNET-JS MODEL RAW-SAMPLES OPTIONS-JSON
import { readFileSync } from "fs";

const [library, modelFile, audioFile, options] = process.argv.slice(2);

async function main({ Recognizer, Session, forward }) {
  const model = readFileSync(modelFile);
  const samples = new Int16Array(Uint8Array.from(readFileSync(audioFile)).buffer);
  // An option such as {"file": "HCLG.fst"} stands for that file's bytes.
  const given = JSON.parse(options, (_, value) => (value.file ? readFileSync(value.file) : value));
  const recognizer = await Recognizer.load(model, given);
  const sessions = [0, 1, 2].map(() => recognizer.session());
  sessions[0].preview(samples);
  for (let first = 0; first < samples.length; first += 777) {
    const chunk = samples.subarray(first, first + 777);
    sessions[0].accept(chunk);
    Session.acceptMany(sessions.slice(1), [chunk, chunk]);
  }
  sessions.forEach((session) => session.finish());
  const results = sessions.map((session) => session.takeResults());
  const outputs = (given.weights ? [] : await forward(model, samples)).map((row) => [...row]);
  const damaged = await Recognizer.load(model.subarray(0, 150)).catch((error) => error.message);
  console.log(JSON.stringify({ results, outputs, damaged }));
}

import(library).then(main);
