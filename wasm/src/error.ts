/** The kinds of failure. They are stable; later releases may add more. */
export type ErrorCode =
  | "no_adapter"
  | "device_lost"
  | "out_of_memory"
  | "driver"
  | "unsupported"
  | "too_large"
  | "shape"
  | "type"
  | "argument"
  | "empty"
  | "overflow"
  | "context_mismatch"
  | "format"
  | "io"
  | "wgsl"
  | "freed"
  | "internal";

/** What every call throws, or rejects with. The message names the cause and the numbers involved. */
export class TreefoldError extends Error {
  override readonly name = "TreefoldError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
