# shellcheck shell=bash disable=SC2154
# A part of ./dev: building for 64-bit Arm on an x86-64 machine, and testing that build under QEMU.

arm_env=$build/env-arm

configure_arm() {
    make_environment arm "$arm_env"
    CONDA_SUBDIR=linux-aarch64 make_environment arm-libraries "$arm_env-libraries"
    [ "$build/arm/build.ninja" -nt "$arm_env/made-from.yml" ] &&
        [ "$build/arm/build.ninja" -nt "$arm_env-libraries/made-from.yml" ] || rm -rf "$build/arm"
    configure arm
}

# install_arm PREFIX
install_arm() {
    configure_arm
    compile arm gpuscope
    quietly "$env/bin/cmake" --install "$build/arm" --prefix "$1" --strip
}

# emulating COMMAND...: it and its children can start Arm programs, as gpuscope does to start its helpers. Only a user
# namespace of its own is told to hand them to QEMU, so the machine's settings stay as they are.
emulating() {
    # The start of an ELF file for aarch64, and which of its bits count.
    local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
    local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    # shellcheck disable=SC2016
    QEMU_LD_PREFIX=$arm_env/aarch64-conda-linux-gnu/sysroot unshare --map-root-user --mount bash -c '
        cd /proc/sys/fs && mount -t binfmt_misc none binfmt_misc && echo "$0" >binfmt_misc/register &&
            cd "$OLDPWD" && exec "$@"' ":arm:M::$magic:$mask:$arm_env/bin/qemu-execve-aarch64:P" "$@"
}

# test_arm [PYTEST ARGS]
test_arm() {
    [ "$(uname -m)" != aarch64 ] || die "this is an Arm machine, so ./dev test already tests the Arm build"
    [ -d /usr/src/googletest ] || die "the Arm tests need GoogleTest's source. Install it: apt install googletest"
    package aarch64
    emulating true || die "the Arm tests need Linux 6.7 or later, and the right to make a user namespace"
    local version
    for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
        CONDA_SUBDIR=linux-aarch64 make_environment python "$build/pythons-arm/$version" "python=$version"
    done
    compile arm unit_tests
    PYTHONPATH=$root/tests/packages in_languages emulating python -B -m pytest -p no:cacheprovider -q "$root/tests/arm" "$@"
}
