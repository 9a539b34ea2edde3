// Loading the core module, and the part of it that waits until the tuner or the self-test is called.

import start from "./generated/core.js";
import { loader, type WasmSource } from "./load.js";

/** What the core exports. */
let core: unknown;

const loadCore = loader(
  async (from) => (core = await start(from)),
  () => new URL("./core.wasm", import.meta.url),
);

async function open(source: WasmSource): Promise<BufferSource | WebAssembly.Module> {
  const found = typeof source === "string" || source instanceof URL ? await fetch(source) : source;
  if (!(found instanceof Response)) return found;
  if (!found.ok) throw new Error(`${found.url} gave the status ${found.status}`);
  return found.arrayBuffer();
}

const link = loader(
  async (from) => WebAssembly.instantiate(await open(from.module_or_path), { core } as WebAssembly.Imports),
  () => new URL("./diagnostics.wasm", import.meta.url),
);

/** Where `init` said that the diagnostics are, or that they should be. */
let given: WasmSource | undefined;
let besideCore: WasmSource | undefined;

/**
 * Loads the WebAssembly module. Every call that needs it does this by itself; call it first only to load the module
 * from somewhere other than beside the package's scripts. The first `selftest()` or `tune()` loads `diagnostics.wasm`
 * too: from `diagnostics` if that is given, and otherwise from beside the module.
 */
export function init(source?: WasmSource, diagnostics?: WasmSource): Promise<void> {
  given = diagnostics ?? given;
  if (source instanceof URL || typeof source === "string") {
    const address = String(source).replace(/[^/?#]*([?#].*)?$/, "diagnostics.wasm");
    // Only a file needs a `URL`, and not every address has a folder: that of a blob may not.
    besideCore = source instanceof URL && source.protocol === "file:" ? new URL(address) : address;
  }
  return loadCore(source);
}

export function loadDiagnostics(): Promise<void> {
  if (given || !besideCore) return link(given);
  // A bundler may have renamed the file, and then knows where it is.
  return link(besideCore).catch((error: unknown) => link().catch(() => Promise.reject(error)));
}
