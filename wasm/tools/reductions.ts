// Usage: reductions CORE.wasm TABLE.wasm OUT.ts. Writes the crate's table of reductions, and the types of their methods.

import { readFileSync, writeFileSync } from "node:fs";
import { ContextHandle, initSync, tableOfReductions } from "../src/generated/core.js";

interface Row {
  name: string;
  description: string;
  parameter: string | undefined;
  byDefault: number | undefined;
  outputs: number;
  /** The type of its results, where that does not depend on the array's. */
  dtype: string | undefined;
}

const methodOf = ({ name }: Row) => name.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** A method, with and without its parameter. `options` is its last argument, without the `?`. */
function declare(row: Row, generics: string, options: string, result: string): string {
  const { description, parameter, byDefault } = row;
  const comment = parameter ? `${description} \`${parameter}\` is ${byDefault} by default.` : description;
  const lists = parameter ? [`${parameter}?: number, options?`, "options"] : ["options?"];
  return lists
    .map((list) => `  /** ${comment} */\n  ${methodOf(row)}${generics}(${list}: ${options}): ${result};\n`)
    .join("");
}

function whole(row: Row): string {
  const one = row.dtype === "bool" ? "boolean" : "Value<O>";
  const value = row.outputs === 1 ? one : `[${Array(row.outputs).fill(one).join(", ")}]`;
  const result = `Reduced<O, ${value}${row.dtype ? `, "${row.dtype}"` : ""}>`;
  return declare(row, "<const O extends ReduceOptions = object>", "O", result);
}

function along(row: Row): string {
  const result = `Placed<O${row.dtype ? `, "${row.dtype}"` : ""}>`;
  return declare(row, "<const O extends OutputOptions = object>", "O", result);
}

const [corePath, partPath, outPath] = process.argv.slice(2);
if (!corePath || !partPath || !outPath) throw new Error("usage: reductions CORE.wasm TABLE.wasm OUT.ts");

const core: unknown = initSync({ module: readFileSync(corePath) });
await WebAssembly.instantiate(readFileSync(partPath), { core } as WebAssembly.Imports);
// A context on the CPU opens in one step.
const context = ContextHandle.open({ device: "cpu" }).step(undefined) as ContextHandle;
const rows = tableOfReductions(context) as Row[];
const table = rows.map((row) => {
  const { name, parameter, byDefault, dtype } = row;
  return { method: methodOf(row), name, parameter, byDefault, dtype };
});

writeFileSync(
  outPath,
  `import type { Value } from "../options.js";
import type { OutputOptions, Placed, Reduced, ReduceOptions, Row } from "../reduction.js";

/** @internal */
export const TABLE: Row[] = ${JSON.stringify(table)};

export interface WholeReductions {
${rows.map(whole).join("")}}

export interface AlongReductions {
${rows.map(along).join("")}}
`,
);
