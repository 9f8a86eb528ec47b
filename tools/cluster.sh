# shellcheck shell=bash disable=SC2154
# A part of ./dev: the tests and benchmarks that use a real Prometheus, Slurm, MPI or sshd.

# What they run: the product, and the fake driver.
prepare_cluster() {
    install_into "$build/dist"
    compile release --quiet fake_driver
}

# test_cluster [PYTEST ARGS]
test_cluster() {
    prepare_cluster
    (cd "$root/tests/cluster" && PYTHONDONTWRITEBYTECODE=1 in_languages python -m pytest -p no:cacheprovider -ra "$@")
}

# bench_cluster NAME [ARGS]: runs bench/NAME.py, which may use tests/cluster/rig.py.
bench_cluster() {
    prepare_cluster
    PYTHONPATH=$root/tests/cluster in_languages python -B "$root/bench/$1.py" "${@:2}"
}
