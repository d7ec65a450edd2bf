# Sourced, after lib.sh, by the checks that build for other targets.

CROSS_FOLDER=${CARGO_TARGET_DIR:-$PWD/target}/cross

# cross_cargo COMMAND TARGET ARGUMENT...: runs cargo for a target, whose standard library it builds from source.
cross_cargo() {
    local command=$1 target=$2
    shift 2
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$RUST_LIBRARY CARGO_INCREMENTAL=0 \
        cargo "$command" --quiet --locked -Zbuild-std=std,panic_abort --target "$target" --target-dir "$CROSS_FOLDER" "$@"
}

# Options for a build that is run only briefly. Optimising any more than the harness would cost more time than it saves.
QUICKLY=(--config profile.dev.opt-level=0 --config profile.dev.package.litmuskit-runner.opt-level=1 --config profile.dev.debug-assertions=false)

# cross_litmus TARGET PREFIX: builds a static litmus with the C compiler PREFIX-gcc, and prints its path.
#
# Runs of it under qemu prove the encodings and the harness. They show at most the host's reorderings, and say nothing
# about real Power, Arm or RISC-V processors.
cross_litmus() {
    RUSTFLAGS="-C target-feature=+crt-static" \
        cross_cargo build "$1" --bin litmus "${QUICKLY[@]}" --config "target.$1.linker='$2-gcc'" >&2 &&
        echo "$CROSS_FOLDER/$1/debug/litmus"
}
