import { fileURLToPath } from "node:url";

const built = (name) => fileURLToPath(new URL(`../dist/${name}.js`, import.meta.url));

export default {
  base: "./",
  build: {
    rollupOptions: {
      input: ["index.html", "exposure.html"].map((page) => fileURLToPath(new URL(page, import.meta.url))),
    },
  },
  resolve: { alias: { "treefold/raster": built("raster"), treefold: built("index") } },
  server: { fs: { allow: [".."] } },
  worker: { format: "es" },
};
