# shellcheck shell=bash disable=SC2154
# A part of ./dev: the packages, and what is tested of an installed product.

packages=$build/packages
package_env=$build/env-package

# check_licences PRODUCT: it has the text of each licence that THIRD_PARTY.md promises.
check_licences() {
    local folder
    while read -r folder; do
        [ -d "$1/share/doc/gpuscope/$folder" ] || die "the product lacks $folder, which has to go with every copy." \
            "It comes from conda's cache, which may have been cleaned: remove build/env, and run this again."
    done < <(grep -oE 'licences/[a-z0-9_-]+' "$root/THIRD_PARTY.md")
}

# package_system GENERATOR PRODUCT VERSION PROCESSOR: a package of CPack's.
package_system() {
    local work=$build/packaging/$1 architecture=$4
    case $architecture in
    x86_64) architecture=amd64 ;;
    aarch64) architecture=arm64 ;;
    ppc64le) architecture=ppc64el ;;
    esac
    mkdir "$work"
    cp -R "$2" "$work/usr"
    gzip -9n "$work"/usr/share/man/man1/*
    install -D -m 644 -t "$work/usr/lib/systemd/system" "$2"/share/gpuscope/deploy/*.service
    if [ "$1" = DEB ]; then # Debian has places of its own for these.
        mv "$work"/usr/share/zsh/{site-functions,vendor-completions}
        mv "$work"/usr/share/doc/gpuscope/LICENSE "$work"/usr/share/doc/gpuscope/copyright
        ln -s copyright "$work"/usr/share/doc/gpuscope/LICENSE
    fi
    PATH=$package_env/bin:$PATH PRODUCT=$work/usr VERSION=$3 PROCESSOR=$4 DEBIAN_ARCHITECTURE=$architecture \
        quietly cpack --config "$root/cmake/packages.cmake" -G "$1" -B "$work" --verbose
    mv "$work"/*."${1,,}" "$packages"
}

# package [PROCESSOR]
package() {
    local processor=${1:-$(uname -m)} packages=$packages install=install_into
    if [ "$processor" != "$(uname -m)" ]; then
        [ "$processor" = aarch64 ] || die "this machine can build packages for $(uname -m) or aarch64, but not for $processor"
        packages=$packages-$processor
        install=install_arm
    fi
    make_environment package "$package_env"
    umask 022
    rm -rf "$packages" "$build/packaging"
    mkdir -p "$packages" "$build/packaging"
    # Installed afresh, since build/dist keeps the files of older builds.
    local product=$build/packaging/product version name
    $install "$product"
    chmod -R u=rwX,go=rX "$product"
    check_licences "$product"
    version=$(sed -n 's/^Version: //p' "$product/share/pkgconfig/gpuscope.pc")
    name=gpuscope-$version-linux-$processor

    tar --create --gzip --file "$packages/$name.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner \
        --directory "$build/packaging" --transform "s/^product/$name/S" product
    package_system DEB "$product" "$version" "$processor"
    package_system RPM "$product" "$version" "$processor"
    GPUSCOPE_DIST=$product _PYTHON_HOST_PLATFORM=linux-$processor package_wheel "$packages"
    # The R package is the same for every processor, and building it runs the program.
    [ $install = install_arm ] || GPUSCOPE_DIST=$product package_r "$packages"
    (cd "$packages" && sha256sum -- * >"$build/packaging/SHA256SUMS")
    mv "$build/packaging/SHA256SUMS" "$packages"
    printf 'dev: wrote %s\n' "$packages"/* >&2
}

# test_packages [--from-source] [PYTEST ARGS]
test_packages() {
    package
    configure release
    compile release --quiet fake_driver
    in_languages python -B -m pytest -p no:cacheprovider -q -rs "$root/tests/packages" "$@"
}

bench_marks() {
    configure release
    compile release --quiet marks-bench
    "$build/dist/bin/gpuscope" run --quiet --force -o "$build/marks-bench.gpuscope" -- "$build/release/bench/marks-bench"
}
