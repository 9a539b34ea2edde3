// The sample: a made-up island, written as a TIFF when it is first asked for.

const SIZE = 2048;
const SEA = -9999;

function lattice(column: number, row: number): number {
  const mixed = Math.imul(Math.imul(column, 0x27d4eb2d) ^ Math.imul(row, 0x165667b1) ^ 0x51ed27, 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 0) / 2 ** 32;
}

function noise(x: number, y: number): number {
  const [column, row] = [Math.floor(x), Math.floor(y)];
  const across = (x - column) ** 2 * (3 - 2 * (x - column));
  const down = (y - row) ** 2 * (3 - 2 * (y - row));
  const top = lattice(column, row) * (1 - across) + lattice(column + 1, row) * across;
  const bottom = lattice(column, row + 1) * (1 - across) + lattice(column + 1, row + 1) * across;
  return top * (1 - down) + bottom * down;
}

/** Metres above the sea, for coordinates from -0.5 to 0.5. */
function elevation(x: number, y: number): number {
  let ridges = 0;
  for (let octave = 0, scale = 1; octave < 7; octave++, scale *= 2) {
    // Each octave is turned, which hides the lattice.
    const turnedX = 0.8 * x - 0.6 * y;
    const turnedY = 0.6 * x + 0.8 * y;
    ridges += (1 - Math.abs(2 * noise(4 * scale * turnedX + octave, 4 * scale * turnedY) - 1)) / scale;
    x = turnedX;
    y = turnedY;
  }
  return 1500 * (ridges - 0.62 - 3.6 * (x * x + y * y));
}

/** One uncompressed strip of `float32`, with GDAL's nodata tag. */
function tiff(pixels: Float32Array<ArrayBuffer>): BlobPart[] {
  const [ASCII, SHORT, LONG] = [2, 3, 4];
  const [TEXT_AT, PIXELS_AT] = [200, 256];
  const nodata = new TextEncoder().encode(`${SEA}\0`);
  const tags = [
    { name: "width", tag: 256, type: LONG, value: SIZE },
    { name: "height", tag: 257, type: LONG, value: SIZE },
    { name: "bits", tag: 258, type: SHORT, value: 32 },
    { name: "grey", tag: 262, type: SHORT, value: 1 },
    { name: "strip offset", tag: 273, type: LONG, value: PIXELS_AT },
    { name: "rows in the strip", tag: 278, type: LONG, value: SIZE },
    { name: "strip size", tag: 279, type: LONG, value: pixels.byteLength },
    { name: "floats", tag: 339, type: SHORT, value: 3 },
    { name: "nodata", tag: 42113, type: ASCII, value: TEXT_AT, count: nodata.length },
  ];
  const header = new Uint8Array(PIXELS_AT);
  const view = new DataView(header.buffer);
  header.set([0x49, 0x49, 42, 0, 8, 0, 0, 0, tags.length, 0]);
  header.set(nodata, TEXT_AT);
  tags.forEach(({ tag, type, value, count = 1 }, index) => {
    view.setUint16(10 + 12 * index, tag, true);
    view.setUint16(12 + 12 * index, type, true);
    view.setUint32(14 + 12 * index, count, true);
    view.setUint32(18 + 12 * index, value, true);
  });
  return [header, pixels];
}

export function sampleFile(): File {
  const pixels = new Float32Array(SIZE * SIZE).map((_, index) => {
    const height = elevation((index % SIZE) / SIZE - 0.5, Math.floor(index / SIZE) / SIZE - 0.5);
    return height > 0 ? height : SEA;
  });
  return new File(tiff(pixels), "made-up-island.tif");
}
