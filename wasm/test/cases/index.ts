// The cases that every host runs: Chromium, Firefox and Node.

import { Context } from "treefold";
import { cases as adopted } from "./adopted.js";
import { cases as arrays } from "./arrays.js";
import { cases as needGpu } from "./device.js";
import { cases as groups } from "./groups.js";
import { cases as indexing, onGpu as recordedIndexing } from "./indexing.js";
import { cases as layers } from "./layers.js";
import { cases as linear } from "./linear.js";
import { cases as long, onCpu } from "./long.js";
import { cases as missing } from "./missing.js";
import { cases as misuse } from "./misuse.js";
import { cases as onDevice } from "./on-device.js";
import { cases as recordings } from "./recordings.js";
import { cases as reductions } from "./reductions.js";
import { cases as scans, onGpu as scansInWgsl } from "./scans.js";
import { cases as sorting } from "./sorting.js";
import { cases as sparse } from "./sparse.js";
import { cases as statistics } from "./statistics.js";
import { cases as textures } from "./textures.js";
import { cases as wgsl } from "./wgsl.js";
import { cases as windows } from "./windows.js";

const anywhere = {
  ...arrays,
  ...statistics,
  ...onDevice,
  ...reductions,
  ...indexing,
  ...scans,
  ...sorting,
  ...groups,
  ...linear,
  ...layers,
  ...windows,
  ...sparse,
  ...missing,
  ...long,
  ...misuse,
};

// Those that watch wasm memory come first, before others have left it room to hide in.
export const CASES = {
  gpu: {
    ...needGpu,
    ...adopted,
    ...recordings,
    ...textures,
    ...wgsl,
    ...recordedIndexing,
    ...scansInWgsl,
    ...anywhere,
  },
  cpu: { ...anywhere, ...onCpu },
};

export type Side = keyof typeof CASES;

const contexts: Partial<Record<Side, Promise<Context>>> = {};

export function contextOf(device: Side): Promise<Context> {
  return (contexts[device] ??= Context.create({ device, poison: true }));
}

export async function runCase(device: Side, name: string): Promise<void> {
  await CASES[device][name]!(await contextOf(device));
}

/** The digest of a self-test that passes. */
export async function digestOf(device: Side): Promise<string> {
  const { checks, digest, passed } = await (await contextOf(device)).selftest();
  const failures = checks.filter((check) => check.failure).map((check) => `${check.name}: ${check.failure}`);
  if (!passed) throw new Error(`${failures.length} checks failed:\n${failures.slice(0, 20).join("\n")}`);
  return digest;
}

export interface Report {
  adapter?: string;
  digest?: string;
  passed: number;
  failures: string[];
}

/** Everything on the GPU, for a host that is not driven case by case. */
export async function runAll(): Promise<Report> {
  const report: Report = { adapter: (await contextOf("gpu")).deviceInfo.name, passed: 0, failures: [] };
  const fail = (name: string) => (error: unknown) => void report.failures.push(`${name}: ${error}`);
  for (const name of Object.keys(CASES.gpu)) await runCase("gpu", name).then(() => report.passed++, fail(name));
  report.digest = await digestOf("gpu").catch(fail("the self-test"));
  return report;
}
