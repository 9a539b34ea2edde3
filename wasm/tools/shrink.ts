// Usage: shrink MODULE.wasm [BINDINGS.js]. Makes them smaller once compressed, in place.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { orderByLikeness } from "./likeness.js";

const FEATURES = ["simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "reference-types", "multivalue"];
const HEADER_BYTES = 8;
const [CUSTOM, IMPORTS, EXPORTS, CODE, DATA, DATA_COUNT] = [0, 2, 7, 10, 11, 12];
const [FUNCTION, TABLE, MEMORY] = [0, 1, 2];
const FUNCTION_NAMES = 1;
const [ACTIVE, I32_CONST, END] = [0, 0x41, 0x0b];
/** Up to so many zeros compress better than the header of another segment. */
const LONGEST_GAP = 256;

class Reader {
  #at = 0;
  constructor(readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.#at >= this.bytes.length;
  }

  number(): number {
    const byte = this.bytes.readUInt8(this.#at++);
    return byte < 128 ? byte : byte - 128 + 128 * this.number();
  }

  /** Bytes that follow their length. */
  sized(): Buffer {
    const length = this.number();
    return this.bytes.subarray(this.#at, (this.#at += length));
  }

  list<T>(item: (reader: Reader) => T): T[] {
    return Array.from({ length: this.number() }, () => item(this));
  }
}

const join = (...parts: Buffer[]) => Buffer.concat(parts);
const number = (value: number): Buffer =>
  value < 128 ? Buffer.of(value) : join(Buffer.of(128 + (value % 128)), number(value >>> 7));
const signed = (positive: number): Buffer =>
  positive < 64 ? Buffer.of(positive) : join(Buffer.of(128 + (positive % 128)), signed(positive >>> 7));
const sized = (bytes: Buffer) => join(number(bytes.length), bytes);
const text = (words: string) => sized(Buffer.from(words));
const list = (items: Buffer[]) => join(number(items.length), ...items);
const section = (id: number, content: Buffer) => join(number(id), sized(content));

function sectionsOf(module: Buffer): Map<number, Buffer> {
  const [reader, sections] = [new Reader(module.subarray(HEADER_BYTES)), new Map<number, Buffer>()];
  while (!reader.isDone) sections.set(reader.number(), reader.sized());
  return sections;
}

function readImport(reader: Reader) {
  const [from, name, kind] = [reader.sized().toString(), reader.sized().toString(), reader.number()];
  // A function has its type, a global its type and whether it changes, and the others their limits.
  const type = kind === MEMORY ? [] : [reader.number()];
  if (kind !== FUNCTION) type.push(reader.number());
  if (kind === TABLE || kind === MEMORY)
    type.push(...Array.from({ length: 1 + (type.at(-1)! & 1) }, () => reader.number()));
  return { from, name, kind, type };
}

function readSegment(reader: Reader) {
  const [kind, opcode, start, end] = [reader.number(), reader.number(), reader.number(), reader.number()];
  if (kind !== ACTIVE || opcode !== I32_CONST || end !== END) throw new Error("a segment has no fixed place");
  return { start, bytes: reader.sized() };
}

/** Fills short gaps with zeros, which only a module that has new memory of its own may do. */
function joined(segments: ReturnType<typeof readSegment>[]): Buffer[] {
  const runs: typeof segments = [];
  for (const { start, bytes } of segments) {
    const last = runs.at(-1);
    const gap = last ? start - last.start - last.bytes.length : Infinity;
    if (last && gap <= LONGEST_GAP) last.bytes = join(last.bytes, Buffer.alloc(gap), bytes);
    else runs.push({ start, bytes });
  }
  return runs.map(({ start, bytes }) =>
    join(Buffer.of(ACTIVE, I32_CONST), signed(start), Buffer.of(END), sized(bytes)),
  );
}

function wasmOpt(path: string, ...passes: string[]): void {
  execFileSync("wasm-opt", [path, "-o", path, ...FEATURES.map((name) => `--enable-${name}`), ...passes]);
}

const [modulePath, bindingsPath] = process.argv.slice(2);
if (!modulePath) throw new Error("usage: shrink MODULE.wasm [BINDINGS.js]");

// These passes save a few bytes, but what repeats compresses better without them.
const SKIPPED = ["inlining-optimizing", "local-cse", "merge-similar-functions"];
wasmOpt(
  modulePath,
  "-Oz",
  ...SKIPPED.map((pass) => `--skip-pass=${pass}`),
  "--zero-filled-memory",
  // The lowest kilobyte is the far end of the stack, so small constants can become the offsets of loads.
  "--low-memory-unused",
  "--converge",
);

const module = readFileSync(modulePath);
const sections = sectionsOf(module);
const read = (id: number) => new Reader(sections.get(id) ?? Buffer.of(0));

const imports = read(IMPORTS).list(readImport);
if (bindingsPath) {
  // The generated names of imports end in a hash, which does not compress, and those of exports stand in both files.
  const exports = read(EXPORTS).list(
    (reader) => [reader.sized().toString(), reader.number(), reader.number()] as const,
  );
  const bindings = readFileSync(bindingsPath, "utf8");
  const used = /(?<=\bwasm\.)\w+|\b__wbg_\w+/g;
  const known = new Set([...imports.map(({ name }) => name), ...exports.map(([name]) => name)]);
  const long = new Set(bindings.match(used)?.filter((name) => known.has(name)));
  const shortNames = new Map(Array.from(long, (name, position) => [name, `_${position}`]));
  const shorten = (name: string) => shortNames.get(name) ?? name;
  const shortened = bindings
    .replaceAll(used, shorten)
    .replaceAll(/\b(_\d+): function ?\(/g, "$1(")
    // Engines call a function of `Math` as fast as the module's own, but only if nothing wraps it.
    .replaceAll(/\(arg0\) \{\s*const ret = (Math\.\w+)\(arg0\);\s*return ret;\s*\}/g, ": $1");
  writeFileSync(bindingsPath, shortened);
  const entry = (name: string, ...numbers: number[]) => join(text(shorten(name)), ...numbers.map(number));
  sections.set(
    IMPORTS,
    list(imports.map(({ from, name, kind, type }) => join(text(from), entry(name, kind, ...type)))),
  );
  sections.set(EXPORTS, list(exports.map((fields) => entry(...fields))));

  const segments = joined(read(DATA).list(readSegment));
  sections.set(DATA, list(segments));
  if (sections.has(DATA_COUNT)) sections.set(DATA_COUNT, number(segments.length));
}

// wasm-opt can sort functions by name, so each is named by its place.
const bodies = read(CODE).list((reader) => reader.sized());
const places = new Map(orderByLikeness(bodies).map((body, place) => [body, String(place).padStart(6, "0")]));
const imported = imports.filter(({ kind }) => kind === FUNCTION).length;
const names = bodies.map((_, body) => join(number(imported + body), text(places.get(body) ?? "")));
sections.delete(CUSTOM);
sections.set(CUSTOM, join(text("name"), section(FUNCTION_NAMES, list(names))));
writeFileSync(
  modulePath,
  join(module.subarray(0, HEADER_BYTES), ...Array.from(sections, (entry) => section(...entry))),
);
// Alignment is a hint that engines do not need, and one value of it compresses best.
// Reading a module puts the values that it kept on the stack back into locals.
const ON_THE_STACK = ["--optimize-level=2", "--shrink-level=2", "--generate-stack-ir", "--optimize-stack-ir"];
wasmOpt(modulePath, "--dealign", "--reorder-functions-by-name", "--strip-debug", ...ON_THE_STACK);
