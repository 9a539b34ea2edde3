// Finding and starting a WebAssembly module, in a page, a Worker or Node.

import { TreefoldError } from "./error.js";

/** Where a module comes from: its address, its bytes, a response, or itself compiled. */
export type WasmSource = string | URL | BufferSource | Response | WebAssembly.Module;

type Start = (from: { module_or_path: WasmSource }) => Promise<unknown>;

/** Imports what only Node has, in a way that bundlers leave alone. */
export function importInNode<T>(name: string): Promise<T> {
  return import(/* @vite-ignore */ /* webpackIgnore: true */ name) as Promise<T>;
}

export const IS_NODE = (globalThis as { process?: { versions?: { node?: string } } }).process?.versions?.node;

/** Node's, from when the first module starts. */
let files: { readFileSync(url: URL): BufferSource } | undefined;

function read(source: WasmSource): WasmSource {
  return files && source instanceof URL && source.protocol === "file:" ? files.readFileSync(source) : source;
}

export const isAddress = (source: unknown) => typeof source === "string" || source instanceof URL;

/** Holds the thread until it has the module. */
export function compileNow(source: WasmSource): WebAssembly.Module {
  let found = read(source);
  if (isAddress(found)) {
    const request = new XMLHttpRequest();
    request.open("GET", found, false);
    // A page may wait only for text, in which this keeps each byte.
    request.overrideMimeType("text/plain; charset=x-user-defined");
    request.send();
    const { status, responseText } = request;
    if (status !== 200) throw new Error(`${found} gave the status ${status}`);
    found = new Uint8Array(responseText.length).map((_, at) => responseText.charCodeAt(at));
  }
  return found instanceof WebAssembly.Module ? found : new WebAssembly.Module(found as BufferSource);
}

export function notLoaded(cause: unknown, advice = ""): TreefoldError {
  return new TreefoldError("io", `treefold's WebAssembly module did not load: ${String(cause)}${advice}`, { cause });
}

/** A function that starts the module once. After a failure the next call tries again. */
export function loader(start: Start, home: () => URL): (source?: WasmSource) => Promise<void> {
  let started: Promise<void> | undefined;
  const load = async (source?: WasmSource) => {
    try {
      if (IS_NODE) files ??= await importInNode("node:fs");
      await start({ module_or_path: read(source ?? home()) });
    } catch (cause) {
      started = undefined;
      throw notLoaded(cause);
    }
  };
  return (source) => (started ??= Promise.resolve(source).then(load));
}
