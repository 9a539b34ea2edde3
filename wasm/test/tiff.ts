/** A TIFF of one row of four bytes, with the nodata value 9. */
export function smallTiff(pixels: number[]): number[] {
  const tags = { 256: 4, 257: 1, 258: 8, 262: 1, 273: 8, 279: 4, 42113: "9".charCodeAt(0) };
  const entries = Object.entries(tags).map(([name, value]) => {
    const [tag, isText] = [Number(name), name === "42113"];
    return [tag % 256, tag >> 8, isText ? 2 : 4, 0, isText ? 2 : 1, 0, 0, 0, value, 0, 0, 0];
  });
  return [0x49, 0x49, 42, 0, 12, 0, 0, 0, ...pixels, entries.length, 0, ...entries.flat(), 0, 0, 0, 0];
}
