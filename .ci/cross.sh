# Sourced, after lib.sh, by the checks that run other instruction sets under qemu. Such runs prove the encodings and
# the harness. They show at most the host's reorderings, and say nothing about real Power, Arm or RISC-V processors.

# cross_litmus TARGET PREFIX: builds a static litmus with the C compiler PREFIX-gcc, and prints its path.
cross_litmus() {
    local folder=${CARGO_TARGET_DIR:-$PWD/target}/cross
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$RUST_LIBRARY RUSTFLAGS="-C target-feature=+crt-static" \
        CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false cargo build --quiet -Zbuild-std --bin litmus \
        --target "$1" --target-dir "$folder" --config "target.$1.linker='$2-gcc'" >&2 &&
        echo "$folder/$1/debug/litmus"
}
