#!/bin/bash
# Installs what the npm package needs on Debian, then builds, lints and tests it.
# TREEFOLD_DIGEST is the native self-test's digest, for the browser's to be compared with. TREEFOLD_CORPUS adds matrices.
set -euo pipefail
cd "$(dirname "$0")"

install_chromium() {
  command -v chromium > /dev/null && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium > /dev/null
}

install_chromium &
installing=$!
[ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown)" ] || rustup target add wasm32-unknown-unknown
npm ci --no-audit --no-fund
cargo fetch
./build.sh
wait $installing

cargo fmt --check -p treefold-wasm -p treefold-raster-wasm -p treefold-bindgen
cargo clippy --release -p treefold-wasm -p treefold-raster-wasm --target wasm32-unknown-unknown --no-deps -- -D warnings
npm run lint
npm test
