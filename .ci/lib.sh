# Sourced by every check. Checks run from the repository root, with the release binaries on PATH.
set -euo pipefail

SHARED=$(cd .. && pwd)/shared
# What .ci/install downloads and unpacks is kept here between runs.
CACHE=${LITMUSKIT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/litmuskit}
# tools/memory-model of a Linux source tree.
KERNEL_MODEL=${KERNEL_MODEL:-$CACHE/memory-model}
# The standard library's source: rustup's rust-src component, or else the copy that .ci/install fetches.
RUST_VERSION=$(rustc --version | cut -d ' ' -f 2)
RUST_SOURCE=$CACHE/rust-src-$RUST_VERSION
RUST_LIBRARY=${RUST_SRC_PATH:-$(rustc --print sysroot)/lib/rustlib/src/rust/library}
[ -e "$RUST_LIBRARY" ] || RUST_LIBRARY=$RUST_SOURCE/lib/rustlib/src/rust/library
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# A check whose tool or data is missing fails in CI, and is skipped elsewhere.
missing() {
    [ "${CI:-}" = true ] && fail "$(basename "$0") needs $1"
    echo "skipped: $(basename "$0") needs $1"
    exit 0
}

need_tool() {
    for tool in "$@"; do command -v "$tool" >/dev/null || missing "$tool"; done
}

need_path() {
    for path in "$@"; do [ -e "$path" ] || missing "$path"; done
}
