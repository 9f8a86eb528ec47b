# shellcheck shell=bash disable=SC2154
# A part of ./dev: the linters and the formatters.

# source_files PATTERN...
source_files() {
    local pattern
    for pattern in "$@"; do
        find src tests bench demos docs tools -name "$pattern"
        [ ! -d include ] || find include -name "$pattern"
    done | sort
}

# clang_flags: those that make clang see what our GCC sees.
clang_flags() {
    printf '%s\n' "-I$root/include" "--gcc-toolchain=$env" "--sysroot=$env/$(uname -m)-conda-linux-gnu/sysroot"
}

# precompile NAME HEADER...: parsing these anew would be most of clang-tidy's time for a file.
precompile() {
    local header=$build/lint/$1.hpp flags
    mapfile -t flags < <(clang_flags)
    printf '#include <%s>\n' "${@:2}" >"$header.new"
    cmp -s "$header.new" "$header" && [ "$header.pch" -nt "$lint_env/made-from.yml" ] && return
    mv "$header.new" "$header"
    "$lint_env/bin/clang" --no-default-config -c -x c++-header -std=c++20 -fstack-protector-strong -fpch-instantiate-templates \
        -isystem "$env/include" "${flags[@]}" "$header" -o "$header.pch"
}

# tidy [FILE...]
tidy() {
    local files=("$@")
    [ $# -gt 0 ] || mapfile -t files < <(echo --by-folder && source_files '*.cpp')
    configure lint # clang cannot read GCC's precompiled headers, so this tree has none.
    compile lint build.ninja
    local common flags program
    mapfile -t common < <(sed -n '/^set(GPUSCOPE_PRECOMPILED/,/)/p' cmake/flags.cmake | grep -o '<[^>]*>' | tr -d '<>')
    precompile product "${common[@]}"
    precompile tests "${common[@]}" gmock/gmock.h nlohmann/json.hpp
    # The analyser's deep mode would triple the time, mostly by following calls into the standard library.
    mapfile -t flags < <(clang_flags && printf '%s\n' -Xclang -analyzer-config -Xclang mode=shallow,max-nodes=10000)
    program=("$lint_env/bin/clang-tidy" --quiet "${flags[@]/#/--extra-arg=}")
    "$lint_env/bin/python" tools/tidy.py --command "${program[*]@Q}" "${files[@]}"
}

lint() {
    make_environment lint "$lint_env"
    cd "$root" || exit
    if [ "${1-}" = --tidy ]; then
        tidy "${@:2}"
        return
    fi
    prepare_web
    source_files '*.cpp' '*.hpp' '*.h' | xargs "$lint_env/bin/clang-format" --dry-run --Werror
    "$lint_env/bin/shellcheck" dev .ci/run tools/*.sh deploy/slurm/*.sh
    source_files '*.py' | xargs "$lint_env/bin/ruff" check --no-cache
    source_files '*.py' | xargs "$lint_env/bin/ruff" format --no-cache --check
    local mypy=("$lint_env/bin/mypy" --strict --ignore-missing-imports --cache-dir "$build/mypy")
    source_files '*.py' | grep -v -e '^tests/' -e '^demos/' | xargs "${mypy[@]}"
    "${mypy[@]}" --allow-subclassing-any demos/*.py # PyTorch is not installed here, so its classes are unknown.
    in_web prettier --check --log-level warn .
    in_web tsc
    in_web eslint --max-warnings 0
    lint_python
    lint_r
    tidy "$@"
    echo "dev: lint found nothing"
}

format() {
    make_environment lint "$lint_env"
    cd "$root" || exit
    source_files '*.cpp' '*.hpp' '*.h' | xargs "$lint_env/bin/clang-format" -i
    source_files '*.py' | xargs -r "$lint_env/bin/ruff" format --no-cache python
    prepare_web
    in_web prettier --write --log-level warn .
    document_r "$root/r"
}
