import type { Histogram } from "treefold";
import type { Picture } from "./messages.js";

/** Dark to light, so that it reads in grey and with any colour vision. */
const STOPS = [
  [22, 42, 84],
  [24, 108, 122],
  [74, 166, 112],
  [208, 206, 98],
  [253, 244, 210],
] as const;

const PALETTE = Array.from({ length: 256 }, (_, level) => {
  const position = (level / 256) * (STOPS.length - 1);
  const [from, to] = [STOPS[Math.floor(position)]!, STOPS[Math.floor(position) + 1]!];
  return from.map((channel, index) => Math.round(channel + (to[index]! - channel) * (position % 1)));
});

export function drawPicture(canvas: HTMLCanvasElement, { width, height, levels }: Picture): void {
  const colours = new Uint32Array(Uint8Array.from(PALETTE.flatMap((colour) => [...colour, 255])).buffer);
  const pixels = new Uint32Array(levels.length).map((_, index) => colours[levels[index]!] ?? 0);
  Object.assign(canvas, { width, height });
  canvas.style.imageRendering = Math.max(width, height) < 300 ? "pixelated" : "auto";
  canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
}

/** Each bar has the colour of its values in the picture, and two lines mark the ends of the stretch. */
export function drawHistogram(
  canvas: HTMLCanvasElement,
  histogram: Histogram | undefined,
  low: number,
  high: number,
): void {
  const { width, height } = canvas;
  const pen = canvas.getContext("2d");
  pen?.clearRect(0, 0, width, height);
  if (!pen || !histogram) return;
  const { edges, counts } = histogram;
  const [first, last, tallest] = [edges[0]!, edges.at(-1)!, Math.max(...counts)];
  const across = (value: number) => ((value - first) / (last - first)) * width;
  pen.fillStyle = "#8882";
  pen.fillRect(0, 0, width, height);
  counts.forEach((count, bin) => {
    const level = Math.round((255 * (edges[bin]! - low)) / (high - low || 1));
    const bar = Math.ceil((count / tallest) * (height - 12));
    pen.fillStyle = `rgb(${PALETTE[Math.max(0, Math.min(255, level))]})`;
    pen.fillRect(across(edges[bin]!), height - bar, Math.ceil(width / counts.length), bar);
  });
  pen.fillStyle = "#d9534f";
  for (const end of [low, high]) pen.fillRect(Math.min(across(end), width - 3), 0, 3, height);
}
