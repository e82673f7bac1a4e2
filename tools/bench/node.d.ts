// What transcribe.mjs uses of Node.
declare module "fs" {
  export function readFileSync(path: string): Uint8Array;
}
declare const process: { argv: string[] };
