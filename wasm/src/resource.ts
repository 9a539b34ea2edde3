// Ownership of what lives in WebAssembly or GPU memory.

import { callback } from "./check.js";
import { TreefoldError } from "./error.js";

// Safari lacks it, and compilers of `using` look for this one instead.
(Symbol as { dispose: symbol }).dispose ??= Symbol.for("Symbol.dispose");

interface Handle {
  free(): void;
}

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
  lend<H extends Handle, T>(write: (handle: H) => T): T {
    const handle = this.held<H>();
    this.#isLent = true;
    try {
      return write(handle);
    } finally {
      this.#isLent = false;
    }
  }
}

/**
 * Runs `body`, and frees the arrays and other resources that it made, but for those it returns: one, or the members of
 * a list or an object. It ends when `body` returns, so `body` may give a promise but should not `await`.
 *
 * ```js
 * const summary = await scope(() => nir.sub(red).div(nir.add(red)).stats());
 * ```
 */
export function scope<T>(body: () => T): T {
  callback(body, "the body");
  const made: Resource[] = [];
  let kept: unknown[] = [];
  scopes.push(made);
  try {
    const result = body();
    const hasMembers = typeof result === "object" && result !== null && !ArrayBuffer.isView(result);
    kept = hasMembers ? [result, ...Object.values(result)] : [];
    return result;
  } finally {
    scopes.pop();
    for (const resource of made) {
      if (kept.includes(resource)) scopes.at(-1)?.push(resource);
      else resource.free();
    }
  }
}
