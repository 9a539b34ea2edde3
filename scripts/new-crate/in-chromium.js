// Usage: in-chromium.js FOLDER. Calls the `sum` of lib.rs, whose module and bindings are in the folder.

import assert from "node:assert/strict";
import { launch, open } from "../../wasm/tools/chromium.ts";
import { serve } from "../../wasm/tools/server.ts";

const COUNT = 100_000;

const server = await serve(process.argv[2]);
const browser = await launch();
try {
  const [page, problems] = await open(browser, server.url);
  const total = await page.evaluate(
    async ([bindings, count]) => {
      const { default: init, sum } = await import(bindings);
      await init({ module_or_path: "/newcomer_bg.wasm" });
      return sum(Float32Array.from({ length: count }, (_, index) => index + 1));
    },
    ["/newcomer.js", COUNT],
  );
  assert.deepEqual(problems, []);
  assert.equal(total, (COUNT * (COUNT + 1)) / 2);
  console.log(`Chromium's sum: ${total}`);
} finally {
  await browser.close();
  server.close();
}
