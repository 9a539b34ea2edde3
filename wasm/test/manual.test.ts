// Every JavaScript example of the manual and the README, in Chromium. A comment `// → VALUE` is checked.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, open } from "../tools/chromium.js";
import { PACKAGE, serve } from "../tools/server.js";
import { smallTiff } from "./tiff.js";

/** What the examples take for granted. An example's own names hide these. */
const PAGE = `
  <script type="importmap">{ "imports": { "treefold": "/dist/index.js", "treefold/raster": "/dist/raster.js" } }</script>
  <script type="module">
    import * as treefold from "treefold";
    Object.assign(globalThis, treefold, {
      ctx: await treefold.Context.create({ device: "gpu" }),
      file: new Blob([Uint8Array.of(${smallTiff([10, 9, 9, 110])})]),
      chunks: () => [Uint16Array.of(0, 2, 4), Uint16Array.of(6, 8)],
    });
  </script>`;

const [server, browser] = await Promise.all([serve(PACKAGE, PAGE), launch()]);
const [page, problems] = await open(browser, server.url);
await page.waitForFunction(() => "ctx" in globalThis);

after(async () => {
  await browser.close();
  server.close();
});

function withChecks(example: string): string {
  const checked = example.replaceAll(/^(.+); \/\/ → (.+)$/gm, "same($1, $2);");
  return `import { same } from "${server.url}build/test/cases/support.js";\n${checked}`;
}

for (const name of ["../docs/javascript.md", "README.md"]) {
  const examples = Array.from(readFileSync(join(PACKAGE, name), "utf8").matchAll(/^```js\n(.*?)^```/gms));
  assert.notEqual(examples.length, 0);
  for (const [position, [, example = ""]] of examples.entries()) {
    test(`example ${position + 1} of ${name}`, async () => {
      assert.match(example, /→/);
      await page.evaluate(async (script) => {
        await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
      }, withChecks(example));
      assert.deepEqual(problems.splice(0), []);
    });
  }
}
