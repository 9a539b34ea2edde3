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

async function read(source: WasmSource): Promise<WasmSource> {
  if (!(IS_NODE && source instanceof URL && source.protocol === "file:")) return source;
  const files = await importInNode<{ readFile(url: URL): Promise<BufferSource> }>("node:fs/promises");
  return files.readFile(source);
}

/** A function that starts the module once. After a failure the next call tries again. */
export function loader(start: Start, home: () => URL): (source?: WasmSource) => Promise<void> {
  let started: Promise<void> | undefined;
  const load = async (source?: WasmSource) => {
    try {
      await start({ module_or_path: await read(source ?? home()) });
    } catch (cause) {
      started = undefined;
      throw new TreefoldError("io", `treefold's WebAssembly module did not load: ${String(cause)}`, { cause });
    }
  };
  return (source) => (started ??= Promise.resolve(source).then(load));
}
