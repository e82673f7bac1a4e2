// What Emscripten makes: the functions of api/c-api.h, each with an underscore before its name.
export type Core = Record<`_${string}`, (...values: number[]) => number> & {
  HEAPU8: Uint8Array;
  UTF8ToString(address: number): string;
};
export default function createCore(): Promise<Core>;
