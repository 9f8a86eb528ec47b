# shellcheck shell=bash disable=SC2154
# A part of ./dev: libFuzzer on the targets of tests/fuzz.

build_fuzzer() {
    local tree=$build/fuzz/tree flags tools
    make_environment main "$env"
    make_environment fuzz "$build/env-fuzz"
    if ! [ "$tree/build.ninja" -nt "$env/made-from.yml" ] || ! [ "$tree/build.ninja" -nt "$build/env-fuzz/made-from.yml" ]; then
        rm -rf "$tree"
        mapfile -t flags < <(clang_flags)
        tools=$env/bin/$(uname -m)-conda-linux-gnu
        quietly env -u CXXFLAGS -u CPPFLAGS -u LDFLAGS "$env/bin/cmake" -S "$root/tests/fuzz" -B "$tree" -G Ninja \
            -DCMAKE_MAKE_PROGRAM="$env/bin/ninja" -DCMAKE_PREFIX_PATH="$env" -DCMAKE_AR="$tools-ar" \
            -DCMAKE_RANLIB="$tools-ranlib" -DCMAKE_CXX_COMPILER="$build/env-fuzz/bin/clang" \
            -DCMAKE_CXX_FLAGS="--driver-mode=g++ --no-default-config ${flags[*]@Q}" \
            -DCMAKE_EXE_LINKER_FLAGS="--ld-path=${tools@Q}-ld"
    fi
    compile fuzz/tree
}

# fuzz_words TARGET: a dictionary of the words that its parser's source has in quotes, and of numbers at their limits.
fuzz_words() {
    grep -rhv '^#include' "$(find "$root/src" -type d -name "$1" ! -path "*/present/*")" "$root/src/model/exported_names.hpp" |
        LC_ALL=C grep -oE '"[][[:alnum:]_./:%@=#()-]{2,40} ?"' | sort -u
    printf '"%s"\n' -1 255 256 65536 2147483647 4294967296 9223372036854775807 -9223372036854775808 \
        18446744073709551615 1e15 1e308 1e-320 nan inf '\xEF\xBB\xBF' '\xC2\xA0' '\x0D\x0A'
}

# fuzz_target TARGET SECONDS|FILE: what it has learnt stays in build/fuzz/TARGET, and the next run goes on from there.
fuzz_target() {
    local folder=$build/fuzz/$1 inputs=("$2") scratch status=0
    mkdir -p "$folder/corpus"
    if [ ! -f "$2" ]; then
        fuzz_words "$1" >"$folder/words"
        inputs=("-max_total_time=$2" "-dict=$folder/words" "$folder/corpus" "$root/tests/fuzz/seeds/$1")
        [ ! -d "$root/tests/data/$1" ] || inputs+=("$root/tests/data/$1")
    fi
    # A search for leaks after each input can miss a detached thread that is at work. The one at the end stays.
    [ "$1" != host ] || inputs+=(-detect_leaks=0)
    scratch=$(mktemp -d /dev/shm/gpuscope-fuzz-XXXXXX) # On a disk, writing each input would take most of the time.
    # The zone has summer time. No input of 8 kB has a reason to take ten seconds, or 64 MB at once.
    GPUSCOPE_FUZZ_TARGET=$1 TMPDIR=$scratch TZ=CET-1CEST,M3.5.0,M10.5.0/3 PATH=$build/env-fuzz/bin:$PATH \
        UBSAN_OPTIONS=print_stacktrace=1 "$build/fuzz/tree/fuzzer" -max_len=8192 -len_control=10 -timeout=10 -malloc_limit_mb=64 \
        -print_final_stats=1 -print_funcs=0 "-artifact_prefix=$folder/" "${inputs[@]}" || status=$?
    rm -rf "$scratch"
    [ "$status" -eq 0 ] ||
        die "the target $1 did not finish. If it has saved an input, \`./dev fuzz $1 FILE\` runs that again."
}

# fuzz [TARGET] [SECONDS|FILE]
fuzz() {
    local targets=("$root"/tests/fuzz/seeds/*) target
    targets=("${targets[@]##*/}")
    if [[ $# -gt 0 && " ${targets[*]} " == *" $1 "* ]]; then
        targets=("$1")
        shift
    fi
    [[ $# -le 1 && (${1-300} =~ ^[1-9][0-9]*$ || (-f $1 && ${#targets[@]} -eq 1)) ]] ||
        die "fuzz takes a target (one of: ${targets[*]}) and a number of seconds or a saved input, not: $*"
    build_fuzzer
    for target in "${targets[@]}"; do
        fuzz_target "$target" "${1-300}"
    done
}
