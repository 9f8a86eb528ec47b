# shellcheck shell=bash disable=SC2154
# A part of ./dev: the system tests, with the product and the fake driver under ThreadSanitizer.

# test_threads [CTEST ARGS]
test_threads() {
    local tree=$build/threads status=0
    configure threads
    compile threads gpuscope system_tests
    quietly "$env/bin/cmake" --install "$tree" --prefix "$tree/dist"
    "$env/bin/patchelf" --force-rpath --add-rpath "$env/lib" "$tree/dist/bin/gpuscope" # for libtsan
    rm -rf "$tree/reports"
    mkdir "$tree/reports"
    # Helpers have no standard error, and nobody waits for their status, so reports go to files. The tests of the
    # folder are about the released build.
    TSAN_OPTIONS="log_path=$tree/reports/report exitcode=0 atexit_sleep_ms=0 die_after_fork=0 report_thread_leaks=0" \
        "$env/bin/ctest" --test-dir "$tree" --output-on-failure --no-tests=error --parallel 2 --timeout 300 \
        -E '^Folder\.' "$@" || status=$?
    if compgen -G "$tree/reports/*" >/dev/null; then
        grep -h '^SUMMARY' "$tree"/reports/* | sort | uniq -c >&2
        die "ThreadSanitizer has something to report: see $tree/reports"
    fi
    return $status
}
