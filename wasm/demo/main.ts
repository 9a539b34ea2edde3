import type { Device, SelfTestReport } from "treefold";
import { drawHistogram, drawPicture } from "./draw.js";
import type { Analysis, Job, Reply, Request } from "./messages.js";

const element = <E extends HTMLElement>(id: string) => document.getElementById(id) as E;

const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
const deviceChoice = element<HTMLSelectElement>("device");
const bandChoice = element<HTMLSelectElement>("band");
const fileChoice = element<HTMLInputElement>("file");
const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
/** The file on show; the sample has none. */
let shown: { file: File | undefined } | undefined;
/** Where the running job reports, if one runs. */
let status: HTMLElement | undefined;

function setBusy(isBusy: boolean): void {
  const controls = document.querySelectorAll<HTMLButtonElement>("main button, select");
  for (const control of controls) control.disabled = isBusy;
  document.body.ariaBusy = String(isBusy);
}

function start(job: Job): void {
  if (status) return;
  status = element(job.kind === "raster" ? "raster-status" : "check-status");
  status.className = "";
  status.textContent = "Working…";
  setBusy(true);
  worker.postMessage({ ...job, device: deviceChoice.value as Device } satisfies Request);
}

function showResult(isThere: boolean): void {
  element("invitation").hidden = isThere;
  element("result").hidden = !isThere;
}

function finish(text: string, hasFailed: boolean): void {
  // The figures of an earlier file must not pass for this one's.
  if (hasFailed && status?.id === "raster-status") showResult(false);
  Object.assign(status ?? {}, { textContent: text, className: hasFailed ? "failed" : "" });
  status = undefined;
  setBusy(false);
}

function showFile(file: File | undefined, band = 1): void {
  if (status) return;
  shown = { file };
  start({ kind: "raster", file, band });
}

function addRow(table: string, heading: string, ...cells: string[]): void {
  const row = element<HTMLTableElement>(table).insertRow();
  row.append(Object.assign(document.createElement("th"), { textContent: heading }));
  for (const cell of cells) row.insertCell().textContent = cell;
}

function fill(table: string, rows: Record<string, string>): void {
  element(table).replaceChildren();
  for (const [heading, cell] of Object.entries(rows)) addRow(table, heading, cell);
}

const inFull = (value: number | bigint | undefined) => value?.toString() ?? "none";
const briefly = (value: number | undefined) => (value === undefined ? "none" : String(Number(value.toPrecision(7))));
const duration = (milliseconds: number) => `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;

function showAnalysis(analysis: Analysis, device: string): void {
  const { summary, quantiles, histogram, bands } = analysis;
  element("name").textContent = analysis.name;
  element("format").textContent = analysis.format;
  fill("statistics", {
    "Pixels with a value": summary.count.toLocaleString("en"),
    "Nodata, masked or NaN": (summary.nodataCount + summary.nanCount).toLocaleString("en"),
    Minimum: inFull(summary.integers?.min ?? summary.min),
    Maximum: inFull(summary.integers?.max ?? summary.max),
    Mean: inFull(summary.mean),
    "Standard deviation": inFull(summary.std),
    "2% · median · 98%": quantiles.map(briefly).join(" · ") || "none",
  });
  fill("timing", {
    Device: device,
    Decoding: duration(analysis.decodeMilliseconds),
    Computing: duration(analysis.computeMilliseconds),
  });
  drawPicture(element("picture"), analysis.picture);
  drawHistogram(element("histogram"), histogram, quantiles[0] ?? 0, quantiles[2] ?? 1);
  element("low").textContent = briefly(histogram?.edges[0]);
  element("high").textContent = briefly(histogram?.edges.at(-1));
  if (bandChoice.length !== bands) {
    bandChoice.replaceChildren(...Array.from({ length: bands }, (_, index) => new Option(String(index + 1))));
  }
  element("bands").hidden = bands === 1;
  showResult(true);
}

function showSelfTest({ checks, digest, passed }: SelfTestReport, device: string): void {
  fill("checks", { Result: passed ? "passed" : "FAILED", Digest: digest, Device: device });
  for (const family of new Set(checks.map((check) => check.family))) {
    const own = checks.filter((check) => check.family === family);
    addRow("checks", family, `${own.filter((check) => !check.failure).length} of ${own.length} right`);
  }
  for (const { name, failure } of checks) if (failure) addRow("checks", name, failure);
}

function selectTab(chosen: HTMLElement | undefined): void {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    element(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
  }
}

function openFile(file: File | undefined): void {
  bandChoice.replaceChildren();
  selectTab(tabs[0]);
  showFile(file);
}

worker.addEventListener("message", ({ data: reply }: MessageEvent<Reply>) => {
  if (reply.kind === "analysis") showAnalysis(reply.analysis, reply.device);
  else if (reply.kind === "selftest") showSelfTest(reply.report, reply.device);
  else if (reply.kind === "benchmark") addRow("benchmarks", reply.name, duration(reply.milliseconds), reply.rate);
  else if (reply.kind !== "progress") finish(reply.text, reply.kind === "failed");
  else if (status) status.textContent = reply.text;
});
worker.addEventListener("error", ({ message }) => finish(message ?? "The page’s Worker did not start.", true));

for (const tab of tabs) tab.addEventListener("click", () => selectTab(tab));
for (const choice of [deviceChoice, bandChoice]) {
  choice.addEventListener("change", () => shown && showFile(shown.file, Number(bandChoice.value || 1)));
}
element("open").addEventListener("click", () => fileChoice.click());
element("sample").addEventListener("click", () => openFile(undefined));
element("selftest").addEventListener("click", () => start({ kind: "selftest" }));
element("benchmark").addEventListener("click", () => {
  element("benchmarks").replaceChildren();
  start({ kind: "benchmark" });
});
fileChoice.addEventListener("change", () => {
  if (fileChoice.files?.[0]) openFile(fileChoice.files[0]);
  fileChoice.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer?.files[0]) openFile(event.dataTransfer.files[0]);
});
