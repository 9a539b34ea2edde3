// Results over data that comes in pieces, or is too large for one array.

import { array, NDArray } from "./array.js";
import * as check from "./check.js";
import { type DType, dtype, elements, sizeOf, type TypedArray } from "./dtype.js";
import { TreefoldError } from "./error.js";
import { advanceSearch, type ArrayHandle, type Job, startSearch, type StreamHandle } from "./generated/core.js";
import { init } from "./init.js";
import type { SignalOptions } from "./job.js";
import type { NodataOptions, QuantileMethod } from "./options.js";
import { type State, type Stated, stateOf, statesOf } from "./records.js";
import { keepNames, Resource } from "./resource.js";
import type { Session } from "./runtime.js";

/** Bytes that pass through wasm memory at a time. */
const PIECE_BYTES = 4 << 20;

/** An aborted `signal` fails every push that has yet to settle, and `finish`. */
export type StreamOptions = NodataOptions & SignalOptions;

/** Gives an `R` over all that is pushed, in bounded memory. The result does not depend on how the data is cut. */
export class Stream<R> extends Resource {
  readonly dtype: DType;
  readonly #session: Session;
  readonly #signal: AbortSignal | undefined;
  /** Settles when the pushes so far have. */
  #pushes: Promise<unknown>;
  /** A push that nobody awaited must not fail in silence. */
  #failure: { error: unknown } | undefined;
  #isFinishing = false;

  /** @internal No push runs before `ready` has settled. */
  constructor(
    handle: StreamHandle,
    type: DType,
    session: Session,
    signal: AbortSignal | undefined,
    ready?: Promise<void>,
  ) {
    super(handle);
    this.#pushes = Promise.resolve(ready).catch((error: unknown) => (this.#failure ??= { error }));
    this.dtype = type;
    this.#session = session;
    this.#signal = signal;
  }

  /**
   * Adds values of the stream's type, but for those where `mask` is 0. Pushes run in order. A typed array must not
   * change until the promise settles. If a push fails, so does `finish`.
   */
  push(values: TypedArray | readonly number[], mask?: Uint8Array): Promise<void>;
  push(values: NDArray, mask?: NDArray): Promise<void>;
  async push(values: unknown, mask?: unknown): Promise<void> {
    this.#checkOpen();
    try {
      await (values instanceof NDArray ? this.#pushArray(values, mask) : this.#pushBytes(values, mask));
    } catch (error) {
      this.#failure ??= { error };
      throw error;
    }
  }

  /** The result, once every push has run. It frees the stream. */
  async finish(): Promise<R> {
    this.#checkOpen();
    this.#isFinishing = true;
    try {
      return await this.#enqueue(() => this.#run<R>((stream) => stream.finish()));
    } finally {
      this.free();
    }
  }

  #checkOpen(): void {
    this.held();
    this.#session.checkNotRecording("a call that gives a promise");
    if (this.#isFinishing) throw new TreefoldError("freed", "this Stream is finished");
  }

  #run<T>(call: (stream: StreamHandle) => Job): Promise<T> {
    return this.#session.wait(call(this.held()), this.#signal);
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#pushes.then(() => {
      if (this.#failure) throw this.#failure.error;
      return work();
    });
    this.#pushes = done.catch((error: unknown) => (this.#failure ??= { error }));
    return done;
  }

  #pushArray(values: NDArray, mask: unknown): Promise<unknown> {
    const flags = mask === undefined ? undefined : array(mask, "mask").handle;
    // The push runs later, when the page may have changed its buffer or texture.
    const keep = (kept: ArrayHandle) =>
      this.#session.sharesMemory ? kept.derive("eval", undefined, undefined) : kept.share();
    const [handle, maskHandle] = [keep(values.handle), flags && keep(flags)];
    // They are freed here and not by the module, since a push after a failure or an abort never runs.
    const work = () => this.#run((stream) => stream.pushArray(handle.share(), maskHandle?.share()));
    return this.#enqueue(work).finally(() => {
      handle.free();
      maskHandle?.free();
    });
  }

  #pushBytes(values: unknown, mask: unknown): Promise<unknown> {
    const { bytes, length } = elements(values, "values", this.dtype);
    const flags = mask === undefined ? undefined : elements(mask, "mask", "uint8").bytes;
    if (flags && flags.length !== length) {
      throw new TreefoldError("shape", `wrong shape: the mask has ${flags.length} entries for ${length} elements`);
    }
    const size = sizeOf(this.dtype);
    return this.#enqueue(async () => {
      for (let start = 0; start < length; start += PIECE_BYTES / size) {
        const end = start + PIECE_BYTES / size;
        const piece = bytes.subarray(start * size, end * size);
        await this.#run((stream) => stream.pushBytes(piece, flags?.subarray(start, end)));
      }
    });
  }
}

/** The plan of the next pass in a search for exact quantiles over data that can be read again. It is plain data. */
export interface QuantileSearch {
  readonly dtype: DType;
  /** The most passes that the whole search can take. */
  readonly maxPasses: number;
  /** The result, once no more passes are needed. */
  readonly quantiles: Float64Array | undefined;
  readonly state: State;
}

/** What one `Context.quantileStream` counted in a pass. */
export type QuantileTally = Stated;

export const QuantileSearch = {
  async start(
    type: DType,
    probabilities: ArrayLike<number>,
    options?: { method?: QuantileMethod },
  ): Promise<QuantileSearch> {
    const wanted = Float64Array.from(check.listOf(check.number)(probabilities, "probabilities"));
    await init();
    return startSearch(dtype(type, "type"), wanted, check.options(options, { method: check.text })) as QuantileSearch;
  },

  /** The search after a pass, from the tallies of streams that together saw all the data once. */
  async advance(search: Stated, tallies: readonly QuantileTally[]): Promise<QuantileSearch> {
    await init();
    return advanceSearch(stateOf(search, "search"), ...statesOf(tallies, "tallies")) as QuantileSearch;
  },
};

keepNames({ Stream });
