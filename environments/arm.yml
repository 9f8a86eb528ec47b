# What builds and runs the product for Arm on an x86-64 machine. Headers and the other tools are those of main.yml.
name: gpuscope-arm
channels:
  - conda-forge
dependencies:
  - gxx_linux-aarch64=14
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10
