// The public types, against the record of them in api.txt. With TREEFOLD_UPDATE_API set, the record is rewritten.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { PACKAGE } from "../tools/server.js";

const TYPES = join(PACKAGE, "dist/types");
const ENTRIES = { treefold: join(TYPES, "index.d.ts"), "treefold/raster": join(TYPES, "raster.d.ts") };

const program = ts.createProgram(Object.values(ENTRIES), { module: ts.ModuleKind.NodeNext, types: [] });
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });

/** Adds the package's statements that declare a symbol, and those that they mention. */
function collect(symbol: ts.Symbol, found: Map<ts.Node, string>): void {
  const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  for (const declaration of target.declarations ?? []) {
    const file = declaration.getSourceFile();
    const statement = ts.findAncestor(declaration, (node) => node.parent === file);
    if (!statement || found.has(statement) || !file.fileName.startsWith(TYPES)) continue;
    const text = printer.printNode(ts.EmitHint.Unspecified, statement, file);
    found.set(statement, text.replace(/^(export )?(declare )?/, ""));
    const visit = (node: ts.Node): void => {
      const mentioned = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
      if (mentioned) collect(mentioned, found);
      ts.forEachChild(node, visit);
    };
    visit(statement);
  }
}

function describeApi(): string {
  const found = new Map<ts.Node, string>();
  const lists = Object.entries(ENTRIES).map(([name, path]) => {
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)!)!);
    for (const symbol of exported) collect(symbol, found);
    const names = exported.map((symbol) => `    ${symbol.name}`);
    return [`${name} exports`, ...names.toSorted()].join("\n");
  });
  return `${[...lists, ...Array.from(found.values()).toSorted()].join("\n\n")}\n`;
}

test("the public API is as recorded", () => {
  const [record, api] = [join(PACKAGE, "test/api.txt"), describeApi()];
  if (process.env.TREEFOLD_UPDATE_API) writeFileSync(record, api);
  assert.equal(api, readFileSync(record, "utf8"));
});
