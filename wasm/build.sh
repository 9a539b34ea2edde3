#!/bin/bash
# Builds the npm package into dist/. With --dev it builds quickly, unoptimised and with function names and the places of panics.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/node_modules/.bin:$PATH
target=${CARGO_TARGET_DIR:-target}

case ${1:-} in
  --dev) profile=dev folder=debug small= ;;
  "") profile=release folder=release small=--small ;;
  *) echo "usage: $0 [--dev]" >&2 && exit 2 ;;
esac

[ -d node_modules ] || npm ci
cargo build -p treefold-bindgen
cargo build --profile "$profile" -p treefold-wasm -p treefold-raster-wasm --target wasm32-unknown-unknown

rm -rf dist src/generated
mkdir dist
esbuild tools/shrink.ts --bundle --platform=node --format=esm --outdir=build --log-level=warning
bind() {
  "$target/debug/treefold-bindgen" "$target/wasm32-unknown-unknown/$folder/$1.wasm" src/generated "$2" "${@:3}"
  mv "src/generated/$2_bg.wasm" "dist/$2.wasm"
  # The generator repeats a key for each import from one file, which the users' bundlers would warn of.
  awk '!/^ *"\.\.\/host\.js": / || !seen++' "src/generated/$2.js" > "src/generated/$2.tmp"
  mv "src/generated/$2.tmp" "src/generated/$2.js"
  [ "$profile" = dev ] || node build/shrink.js "dist/$2.wasm" "src/generated/$2.js"
}
bind treefold_wasm core --part algorithms --part diagnostics:algorithms --part interop --part table ${small:+"$small"}
for part in algorithms diagnostics interop; do
  mv "src/generated/$part.wasm" dist/
  [ "$profile" = dev ] || node build/shrink.js "dist/$part.wasm"
done
bind treefold_raster_wasm raster

esbuild tools/reductions.ts --bundle --platform=node --format=esm --outdir=build --log-level=warning
node build/reductions.js dist/core.wasm src/generated/table.wasm src/generated/reductions.ts

tsc -p src
cp src/generated/{core,raster}.d.ts dist/types/generated/
esbuild src/index.ts src/raster.ts --bundle --splitting --format=esm --target=es2022 --outdir=dist \
  --chunk-names=shared --minify --sourcemap --log-level=warning
cp ../LICENSE-APACHE ../LICENSE-MIT dist/
