# Builds for Arm on an x86-64 machine, with what ./dev installs from environments/arm.yml and arm-libraries.yml.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH gpuscope_root)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER ${gpuscope_root}/build/env-arm/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${gpuscope_root}/build/env-arm/bin/qemu-execve-aarch64
  -L ${gpuscope_root}/build/env-arm/aarch64-conda-linux-gnu/sysroot)

# Headers may come from build/env, as they are the same for every processor. Libraries may not.
set(CMAKE_FIND_ROOT_PATH ${gpuscope_root}/build/env-arm-libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_BUILD_RPATH ${gpuscope_root}/build/env-arm-libraries/lib) # The tests find the C++ runtime there.
