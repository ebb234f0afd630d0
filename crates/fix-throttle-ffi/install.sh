#!/usr/bin/env bash
# Builds the C libraries and installs them with their headers and pkg-config file: install.sh PREFIX
set -euo pipefail
prefix=${1:?usage: install.sh PREFIX}
crate=$(cd "$(dirname "$0")" && pwd)
target=${CARGO_TARGET_DIR:-$crate/../../target}

cargo build --release --locked --manifest-path "$crate/Cargo.toml" --target-dir "$target"
version=$(cargo pkgid --manifest-path "$crate/Cargo.toml")
mkdir -p "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$crate"/include/* "$prefix/include"
for library in "$target"/release/libfix_throttle_ffi.{a,so,dylib}; do
    if [[ -f $library ]]; then install -m 644 "$library" "$prefix/lib"; fi
done
sed "s/@VERSION@/${version##*[#@]}/" "$crate/fix-throttle.pc" >"$prefix/lib/pkgconfig/fix-throttle.pc"
