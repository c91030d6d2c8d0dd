#!/usr/bin/env bash
# usage: campaign.sh [TARGET|all] [SECONDS]
# Fuzzes a target, or each in turn, with libFuzzer. build/fuzz/campaigns/TARGET keeps the corpus,
# which later campaigns go on from, and any input that failed.
set -euo pipefail
cd "$(dirname "$0")/../.."

mapfile -t known < <(basename -s .c tests/fuzz/fuzz_*.c | cut -d_ -f2-)
targets=("${1:-all}")
seconds=${2:-60}
[ "${targets[0]}" != all ] || targets=("${known[@]}")
if [[ " ${known[*]} " != *" ${targets[0]} "* || ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: ./dev fuzz [TARGET|all] [SECONDS]. The targets: ${known[*]}" >&2
    exit 2
fi

tools/setup.sh
tools/setup.sh clang-14 libclang-rt-14-dev llvm-14
cmake -S . -B build/fuzz -G Ninja --log-level WARNING -DCMAKE_C_COMPILER=clang-14 -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_C_FLAGS='-O1 -fsanitize=fuzzer-no-link' -DSIXPHASE_SANITIZE=address,undefined \
    -DSIXPHASE_TESTS=ON -DSIXPHASE_LIBFUZZER=ON >/dev/null
cmake --build build/fuzz --target "${targets[@]/#/fuzz_}"

for target in "${targets[@]}"; do
    program=build/fuzz/tests/fuzz/fuzz_$target
    folder=$PWD/build/fuzz/campaigns/$target
    mkdir -p "$folder/corpus"
    FUZZ_EXPORT=$folder "$program"
    UBSAN_OPTIONS=print_stacktrace=1 "$program" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
        -dict="$folder/dictionary" -artifact_prefix="$folder/" -print_final_stats=1 "$folder/corpus"
done
