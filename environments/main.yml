# The toolchain and libraries. ./dev makes this environment under build/env, and on another processor puts that
# one's name in the place of "linux-64".
name: gpuscope
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28 # the oldest glibc that the product runs on (RHEL 8)
  - cmake>=3.25
  - ninja
  - patchelf
  - cli11=2.7
  - nlohmann_json=3.12
  - cpp-expected=1
  - libboost-headers=1.91 # Beast and Asio
  - ncurses=6.6
  - libsqlite=3.54.*=*_100 # the build without ICU, which would add 30 MB to the product
  - cuda-nvml-dev=13.1
  - cuda-cudart-dev_linux-64=13.1
  - cuda-crt-dev_linux-64=13.1
  - cuda-cupti-dev=13.1
  - cuda-nvtx-dev=13.1
  - utfcpp=4
  - zlib
  - elfutils=0.194 # unwinds and names native stacks
  - libcurl>=7.87 # only its header: the product loads the system's library
  # Tests only.
  - openssl=3 # makes their certificates
  - gtest=1.17
  - tmux
