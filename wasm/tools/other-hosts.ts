// Usage: other-hosts node|firefox. Runs the shared cases and the self-test on that host's GPU, and prints the digest last.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Report, runAll } from "../test/cases/index.js";
import { PACKAGE, serve } from "./server.js";

const PAGE = `<script type="module">
  import { runAll } from "/build/test/cases/index.js";
  const report = await runAll().catch((error) => ({ passed: 0, failures: [String(error)] }));
  await fetch("/", { method: "POST", body: JSON.stringify(report) });
</script>`;

const PREFERENCES = {
  "dom.webgpu.enabled": true,
  "gfx.webgpu.ignore-blocklist": true,
  // These keep it from calling home.
  "app.normandy.enabled": false,
  "browser.safebrowsing.update.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
};

async function inFirefox(): Promise<Report> {
  const server = await serve(PACKAGE, PAGE);
  const profile = mkdtempSync(join(tmpdir(), "treefold-firefox-"));
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const flags = ["--headless", "--no-remote", "--profile", profile, server.url];
  const firefox = spawn(process.env.FIREFOX ?? "firefox-esr", flags, { stdio: "ignore", timeout: 1_200_000 });
  const ended = once(firefox, "exit").then(() => ({ passed: 0, failures: ["Firefox ended without a report"] }));
  try {
    return (await Promise.race([server.posted, ended])) as Report;
  } finally {
    server.close();
    firefox.kill();
    await ended;
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}

const host = process.argv[2];
if (host !== "node" && host !== "firefox") throw new Error("usage: other-hosts node|firefox");
const report = await (host === "node" ? runAll() : inFirefox());
for (const failure of report.failures) console.error(failure);
console.log(`${host} on ${report.adapter}: ${report.passed} cases passed, ${report.failures.length} failed`);
console.log(`digest ${report.digest}`);
process.exit(report.failures.length > 0 ? 1 : 0);
