# Shared by the scripts of this folder and by CI. Source it from the repository's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/treefold
# Mesa complains without it.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

say() { printf '\n== [%dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*" >&2; }

fail() { echo "$*" >&2 && exit 1; }

# The first text that a manifest gives to a key.
manifest_value() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" "$2" | head -1; }

# Makes the oldest Rust that the crates support the one in use, and installs it if need be.
use_minimum_rust() {
  local minimum
  minimum=$(manifest_value rust-version Cargo.toml)
  [[ $(rustc -V) != "rustc $minimum."* ]] || return 0
  export RUSTUP_TOOLCHAIN=$minimum.0
  rustc -V &>/dev/null || rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# PROJ is built from source, which takes cmake, a C++ compiler and the sqlite3 program.
need_proj_tools() {
  has_proj_tools() { command -v cmake && command -v make && command -v c++ && command -v sqlite3; } >/dev/null
  has_proj_tools && return
  say "PROJ's build needs cmake, a C++ compiler and sqlite3, so what is missing will be installed"
  if command -v apt-get >/dev/null; then
    need_packages cmake make g++ sqlite3
  elif command -v dnf >/dev/null; then
    as_root dnf install -y cmake make gcc-c++ sqlite
  elif command -v pacman >/dev/null; then
    as_root pacman -S --noconfirm --needed cmake make gcc sqlite
  elif command -v brew >/dev/null; then
    brew install cmake
  fi
  has_proj_tools || fail "install cmake, make, a C++ compiler and the sqlite3 program"
}

# Runs a command on a current Mesa from conda-forge, which is installed into the cache folder first.
on_current_mesa() {
  local prefix=$cache/mesa
  if [ ! -d "$prefix/share/vulkan/icd.d" ]; then
    say "installing mesa-lavapipe into $prefix"
    micromamba create -y -q -p "$prefix" -c conda-forge 'mesa-lavapipe=26.2'
  fi
  # A distribution's validation layer may be too old for this driver.
  VK_DRIVER_FILES=$(echo "$prefix"/share/vulkan/icd.d/lvp_icd.*.json) WGPU_BACKEND=vulkan WGPU_VALIDATION=0 "$@"
}

# Runs a command on Mesa's software OpenGL.
on_opengl() {
  need_packages libegl1 libegl-mesa0 libgl1-mesa-dri libgles2
  EGL_PLATFORM=surfaceless LIBGL_ALWAYS_SOFTWARE=1 WGPU_BACKEND=gl "$@"
}

other_targets=(wasm32-unknown-unknown aarch64-apple-darwin x86_64-pc-windows-gnu)

# Adds the other targets to Rust. Where rustup cannot, it installs conda-forge's Rust with them for `with_targets`.
need_targets() {
  targets_path=$PATH
  local target missing=()
  for target in "${other_targets[@]}"; do
    [ -d "$(rustc --print target-libdir --target "$target")" ] || missing+=("$target")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  rustup target add "${missing[@]}" && return
  if [ ! -x "$cache/rust/bin/cargo" ]; then
    say "installing a Rust with other targets into $cache/rust"
    local libraries=("${other_targets[@]/#/rust-std-}")
    micromamba create -y -q -p "$cache/rust" -c conda-forge rust=1.96.0 "${libraries[@]:0:2}" rust-std-x86_64-pc-windows-msvc
  fi
  other_targets[2]=x86_64-pc-windows-msvc
  targets_path=$cache/rust/bin:$PATH
}

with_targets() { PATH=$targets_path "$@"; }
