// Ownership of what lives in WebAssembly or GPU memory.

import { callback } from "./check.js";
import { TreefoldError } from "./error.js";

// Safari lacks it, and compilers of `using` look for this one instead.
(Symbol as { dispose: symbol }).dispose ??= Symbol.for("Symbol.dispose");

interface Handle {
  free(): void;
}

/** @internal Gives classes their names back, for messages and consoles. The bundler shortens all others. */
export function keepNames(classes: Record<string, object>): void {
  for (const [value, each] of Object.entries(classes)) Object.defineProperty(each, "name", { value });
}

keepNames({ TreefoldError });

/** What each open `scope` has made, innermost last. */
const scopes: Resource[][] = [];

/** Holds memory until `free()`, the end of a `using` block or of a {@link scope}, or else garbage collection. */
export abstract class Resource implements Disposable {
  #handle: Handle | undefined;
  #isLent = false;

  /** @internal */
  constructor(handle: Handle) {
    this.#handle = handle;
    scopes.at(-1)?.push(this);
  }

  /** Releases the memory. Calls that have begun still finish; later ones fail with the code `freed`. */
  free(): void {
    if (this.#handle === undefined) return;
    const handle = this.held();
    this.#handle = undefined;
    handle.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }

  /** @internal */
  protected held<H extends Handle>(): H {
    if (this.#isLent) {
      throw new TreefoldError("argument", "invalid argument: the array is being written; use the function's parameter");
    }
    if (this.#handle === undefined) throw new TreefoldError("freed", `this ${this.constructor.name} was freed`);
    return this.#handle as H;
  }

  /** @internal Runs `write`, during which the module has the handle to itself. */
  lend<T>(write: () => T): T {
    this.#isLent = true;
    try {
      return write();
    } finally {
      this.#isLent = false;
    }
  }
}

const isContainer = (value: unknown) =>
  value instanceof Resource ||
  value instanceof Map ||
  Array.isArray(value) ||
  (value instanceof Object && Object.getPrototypeOf(value) === Object.prototype);

/** @internal The value, its members, and those of the lists, maps, plain objects and recordings among them. */
export function contentsOf(value: unknown): Set<object> {
  const found = new Set(typeof value === "object" && value !== null && !ArrayBuffer.isView(value) ? [value] : []);
  // The loop goes on to what it adds.
  for (const each of found) {
    for (const member of each instanceof Map ? each.values() : Object.values(each)) {
      if (isContainer(member)) found.add(member);
    }
  }
  return found;
}

/**
 * Runs `body`, and frees the arrays and other resources that it made, but for those it returns: alone, or in lists,
 * maps and objects. It ends when `body` returns, so `body` may give a promise but should not `await`.
 *
 * ```js
 * const summary = await scope(() => nir.sub(red).div(nir.add(red)).stats());
 * ```
 */
export function scope<T>(body: () => T): T {
  callback(body, "the body");
  const made: Resource[] = [];
  let kept = new Set<object>();
  scopes.push(made);
  try {
    const result = body();
    kept = contentsOf(result);
    return result;
  } finally {
    scopes.pop();
    for (const resource of made) {
      if (kept.has(resource)) scopes.at(-1)?.push(resource);
      else resource.free();
    }
  }
}
