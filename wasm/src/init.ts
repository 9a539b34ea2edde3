// Loading the core module, and the parts of it that wait until they are needed.

import start, { algorithmsLink } from "./generated/core.js";
import { compileNow, isAddress, loader, notLoaded, type WasmSource } from "./load.js";

/** What the core exports. */
let core: unknown;

const loadCore = loader(
  async (from) => (core = await start(from)),
  () => new URL("./core.wasm", import.meta.url),
);

async function open(source: WasmSource): Promise<BufferSource | WebAssembly.Module> {
  const found = isAddress(source) ? await fetch(source) : source;
  if (!(found instanceof Response)) return found;
  if (!found.ok) throw new Error(`${found.url} gave the status ${found.status}`);
  return found.arrayBuffer();
}

/** A module that works on the core's memory. */
class Part {
  readonly #name: string;
  readonly #home: () => URL;
  readonly #link: (source?: WasmSource) => Promise<void>;
  readonly #started: (() => void) | undefined;
  #exports: WebAssembly.Exports | undefined;
  /** Where `init` said that it is, or that it should be. */
  #given: WasmSource | undefined;
  #besideCore: WasmSource | undefined;

  /** It imports from `base` as well as from the core. */
  constructor(name: string, home: () => URL, { base, started }: { base?: Part; started?: () => void } = {}) {
    [this.#name, this.#home, this.#started] = [name, home, started];
    this.#link = loader(async (from) => {
      const found = await open(from.module_or_path);
      const module = found instanceof WebAssembly.Module ? found : await WebAssembly.compile(found);
      await base?.load();
      const imports = { core, base: base && base.#exports } as WebAssembly.Imports;
      this.#start(await WebAssembly.instantiate(module, imports));
    }, home);
  }

  get isLoaded(): boolean {
    return this.#exports !== undefined;
  }

  #start({ exports }: WebAssembly.Instance): void {
    this.#exports = exports;
    this.#started?.();
  }

  locate(coreSource: WasmSource | undefined, given: WasmSource | undefined): void {
    this.#given = given ?? this.#given;
    if (isAddress(coreSource)) {
      const address = String(coreSource).replace(/[^/?#]*([?#].*)?$/, this.#name);
      // Only a file needs a `URL`, and not every address has a folder: that of a blob may not.
      this.#besideCore = coreSource instanceof URL && coreSource.protocol === "file:" ? new URL(address) : address;
    }
  }

  async load(): Promise<void> {
    if (this.isLoaded) return;
    if (this.#given || !this.#besideCore) return this.#link(this.#given);
    // A bundler may have renamed the file, and then knows where it is.
    return this.#link(this.#besideCore).catch((error: unknown) => this.#link().catch(() => Promise.reject(error)));
  }

  /** As `load`, for a call that cannot wait for a promise, and a part without a base. */
  loadNow(): void {
    if (this.isLoaded) return;
    let failure: unknown;
    for (const source of this.#given ? [this.#given] : [this.#besideCore, this.#home()]) {
      try {
        if (source) return this.#start(new WebAssembly.Instance(compileNow(source), { core } as WebAssembly.Imports));
      } catch (error) {
        failure ??= error;
      }
    }
    throw notLoaded(failure, `. The option algorithms of Context.create fetches ${this.#name} beforehand`);
  }
}

/** @internal */
export const algorithms = new Part("algorithms.wasm", () => new URL("./algorithms.wasm", import.meta.url), {
  started: algorithmsLink,
});
/** @internal */
export const diagnostics = new Part("diagnostics.wasm", () => new URL("./diagnostics.wasm", import.meta.url), {
  base: algorithms,
});
/** @internal */
export const interop = new Part("interop.wasm", () => new URL("./interop.wasm", import.meta.url));

/**
 * Loads the WebAssembly module. Every call that needs it does this by itself; call it first only to load the module
 * from somewhere other than beside the package's scripts. Its parts load when they are first needed, each from its source
 * if that is given, and otherwise from beside the module: `diagnostics.wasm` for `selftest()` and `tune()`,
 * `interop.wasm` for a context with `interop` or a `gpuDevice`, and `algorithms.wasm` for sorts, scans and their kin.
 */
export async function init(
  source?: WasmSource,
  diagnosticsSource?: WasmSource,
  interopSource?: WasmSource,
  algorithmsSource?: WasmSource,
): Promise<void> {
  diagnostics.locate(source, diagnosticsSource);
  interop.locate(source, interopSource);
  algorithms.locate(source, algorithmsSource);
  await loadCore(source);
  // A call that does not wait could not read it.
  if (algorithmsSource instanceof Response) await algorithms.load();
}
