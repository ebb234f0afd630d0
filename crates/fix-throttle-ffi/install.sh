#!/usr/bin/env bash
# Builds the C libraries, and installs them with their headers and their pkg-config and CMake files: install.sh PREFIX
set -euo pipefail
prefix=${1:?usage: install.sh PREFIX}
crate=$(cd "$(dirname "$0")" && pwd)
target=${CARGO_TARGET_DIR:-$crate/../../target}

# The ABI only grows, so the 1 stays. The name is set here, and not by a build script, so that a program can also be
# linked and run straight from cargo's own output.
if [[ $(uname) == Darwin ]]; then
    shared=libfix_throttle_ffi.dylib versioned=libfix_throttle_ffi.1.dylib
    name_flag=-Wl,-install_name,@rpath/$versioned
else
    shared=libfix_throttle_ffi.so versioned=libfix_throttle_ffi.so.1
    name_flag=-Wl,-soname,$versioned
fi
cargo rustc --lib --crate-type staticlib,cdylib --profile native --locked --manifest-path "$crate/Cargo.toml" \
    --target-dir "$target" -- -C link-arg="$name_flag"
version=$(cargo pkgid --manifest-path "$crate/Cargo.toml")

mkdir -p "$prefix"/{include/fix_throttle,lib/pkgconfig,lib/cmake/fix-throttle}
install -m 644 "$crate"/include/*.h* "$prefix/include"
install -m 644 "$crate"/include/fix_throttle/* "$prefix/include/fix_throttle"
install -m 644 "$target/native/libfix_throttle_ffi.a" "$prefix/lib"
install -m 644 "$target/native/$shared" "$prefix/lib/$versioned"
ln -sf "$versioned" "$prefix/lib/$shared"

fill_in() { sed "s/@VERSION@/${version##*[#@]}/; s/@SHARED@/$versioned/" "$crate/$1" >"$prefix/lib/$2/${1##*/}"; }
fill_in fix-throttle.pc pkgconfig
fill_in cmake/fix-throttle-config.cmake cmake/fix-throttle
fill_in cmake/fix-throttle-config-version.cmake cmake/fix-throttle
