// Loading the core module, and the parts of it that wait until they are needed.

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

/** A module that works on the core's memory. */
class Part {
  readonly #name: string;
  readonly #link: (source?: WasmSource) => Promise<void>;
  /** Where `init` said that it is, or that it should be. */
  #given: WasmSource | undefined;
  #besideCore: WasmSource | undefined;

  constructor(name: string, home: () => URL) {
    this.#name = name;
    this.#link = loader(
      async (from) => WebAssembly.instantiate(await open(from.module_or_path), { core } as WebAssembly.Imports),
      home,
    );
  }

  locate(coreSource: WasmSource | undefined, given: WasmSource | undefined): void {
    this.#given = given ?? this.#given;
    if (coreSource instanceof URL || typeof coreSource === "string") {
      const address = String(coreSource).replace(/[^/?#]*([?#].*)?$/, this.#name);
      // Only a file needs a `URL`, and not every address has a folder: that of a blob may not.
      this.#besideCore = coreSource instanceof URL && coreSource.protocol === "file:" ? new URL(address) : address;
    }
  }

  load(): Promise<void> {
    if (this.#given || !this.#besideCore) return this.#link(this.#given);
    // A bundler may have renamed the file, and then knows where it is.
    return this.#link(this.#besideCore).catch((error: unknown) => this.#link().catch(() => Promise.reject(error)));
  }
}

/** @internal */
export const diagnostics = new Part("diagnostics.wasm", () => new URL("./diagnostics.wasm", import.meta.url));
/** @internal */
export const interop = new Part("interop.wasm", () => new URL("./interop.wasm", import.meta.url));

/**
 * Loads the WebAssembly module. Every call that needs it does this by itself; call it first only to load the module
 * from somewhere other than beside the package's scripts. The first `selftest()` or `tune()` loads `diagnostics.wasm`
 * too, and the first context with `interop` or a `gpuDevice` loads `interop.wasm`: each from its source if that is given, and
 * otherwise from beside the module.
 */
export function init(source?: WasmSource, diagnosticsSource?: WasmSource, interopSource?: WasmSource): Promise<void> {
  diagnostics.locate(source, diagnosticsSource);
  interop.locate(source, interopSource);
  return loadCore(source);
}
