import { fileURLToPath } from "node:url";

const built = (name) => fileURLToPath(new URL(`../dist/${name}.js`, import.meta.url));

export default {
  base: "./",
  resolve: { alias: { "treefold/raster": built("raster"), treefold: built("index") } },
  server: { fs: { allow: [".."] } },
  worker: { format: "es" },
};
