# List the recipes.
default:
    @just --list

# Run the x86 experiment on this processor.
experiment *options:
    cargo run --release -- experiment {{options}}

# Build the playground, which is the one file target/playground/index.html.
playground:
    crates/web/build

# Run the tests that need nothing but Rust.
test:
    cargo test --workspace

# Run everything that CI runs, or only the named checks.
ci *checks:
    .ci/run {{checks}}

# Time every command beside herdtools7 and GenMC, if they are on PATH. Run nothing else meanwhile.
bench:
    #!/bin/bash
    set -euo pipefail
    cargo build --release --quiet
    PATH=$PWD/target/release:$PATH
    echo "| benchmark | litmuskit | herdtools7 | ratio |"
    echo "|---|---|---|---|"
    for part in simulator tools runner; do bench/$part.py; done
    echo
    echo "| benchmark | litmuskit | GenMC | ratio |"
    echo "|---|---|---|---|"
    bench/algorithms.py
    bench/checking.py
    echo
    echo "| benchmark | litmuskit | the compiler's share |"
    echo "|---|---|---|"
    bench/translations.py
    echo
    echo "| benchmark | litmuskit |"
    echo "|---|---|"
    bench/synthesis.py
    crates/web/build >&2
    bench/anywhere.py

# Make the built-in covering suites again, as a change to a model needs.
suites:
    #!/bin/bash
    set -euo pipefail
    cargo build --release --quiet
    for model in aarch64 cpp20 power rc11 riscv sc tso ztso; do
        architecture=$([ $model != sc ] || echo -arch X86_64)
        rm -rf configs/suites/$model
        target/release/diy -cover $model $architecture -size 7 -o configs/suites/$model
        find configs/suites/$model -name '.*' -delete
    done

# Fuzz one parser of .fuzz/targets, with cargo-fuzz.
fuzz target seconds="60":
    mkdir -p .fuzz/corpus/{{target}}
    RUSTC_BOOTSTRAP=1 cargo fuzz run --fuzz-dir .fuzz -s none {{target}} .fuzz/corpus/{{target}} \
        crates/cli/tests/cases litmus-tests/classic litmus-tests/programs litmus-tests/races litmus-tests/X configs logs -- \
        -max_total_time={{seconds}} -timeout=20 -max_len=3000
