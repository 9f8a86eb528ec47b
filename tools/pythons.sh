# shellcheck shell=bash disable=SC2154
# A part of ./dev: the versions of Python whose stacks the tests and benchmarks read.

# Makes build/pythons/VERSION. gpuscope must refuse the last two.
prepare_pythons() {
    local version
    for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.8; do
        make_environment python "$build/pythons/$version" "python=$version"
    done
    make_environment python "$build/pythons/3.14t" python-freethreading=3.14
}

bench_tearing() {
    prepare_pythons
    make_environment bench "$build/env-bench"
    compile release stack-reader
    "$build/env-bench/bin/python" -B "$root/bench/tearing/torn_stacks.py" --reader "$build/release/bench/stack-reader" \
        --pythons "$build/pythons" --py-spy "$build/env-bench/bin/py-spy" "$@"
}
