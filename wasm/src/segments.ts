import * as check from "./check.js";

/** The elements from `start` up to `end`, each of which counts `weight` times: 1 by default. */
export interface Run {
  start: number;
  end: number;
  weight?: number;
}

/** The runs of each segment, which may overlap; or offsets, where segment `i` runs from the `i`th to the next. */
export type Segments = readonly (readonly Run[])[] | { offsets: ArrayLike<number> };

const run: check.Check<number[]> = (value, name) => {
  const checks = { start: check.count, end: check.count, weight: check.number };
  const { start, end, weight = 1 } = check.options(value, checks, name);
  return [check.count(start, `${name}.start`), check.count(end, `${name}.end`), weight];
};

/** For each segment, the start, end and weight of one run after another. */
export const segments: check.Check<number[][]> = (value, name) => {
  if (Array.isArray(value)) {
    const runs = check.listOf(check.listOf(run))(value, name);
    return runs.map((segment) => segment.flat());
  }
  const { offsets } = check.options(value, { offsets: check.listOf(check.count) }, name);
  if (!offsets) check.refuse(name, "lists of runs, or an object of offsets", value);
  return offsets.slice(1).map((end, position) => [offsets[position] ?? 0, end, 1]);
};
