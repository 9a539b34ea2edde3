// A server for the tests, on the loopback address.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

/** The package's folder. */
export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));

const MEDIA_TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

export interface Server {
  url: string;
  /** What a page first posts, as JSON. */
  posted: Promise<unknown>;
  close(): void;
}

/** Import maps do not reach Workers, so the compiled tests get the package's address written in. */
function resolveImports(script: Buffer): string {
  const located = script.toString().replaceAll('from "treefold"', 'from "/dist/index.js"');
  return located.replaceAll('from "treefold/raster"', 'from "/dist/raster.js"');
}

/** Serves the files under `root`, and `page` where it has no index.html. */
export async function serve(root = PACKAGE, page = ""): Promise<Server> {
  let deliver: (body: unknown) => void;
  const posted = new Promise((resolve) => (deliver = resolve));
  const server = createServer(async (request, response) => {
    if (request.method === "POST") {
      deliver(JSON.parse(await text(request)));
      return response.end();
    }
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    const path = pathname === "/" ? "/index.html" : pathname;
    const fallback =
      pathname === "/" ? Buffer.from(`<!doctype html><link rel="icon" href="data:,">${page}`) : undefined;
    const file = await readFile(join(root, path)).catch(() => fallback);
    response.writeHead(file ? 200 : 404, { "content-type": MEDIA_TYPES[extname(path)] ?? "application/octet-stream" });
    return response.end(file && path.startsWith("/build/") ? resolveImports(file) : file);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, posted, close };
}
