# Designated initialisers leave members at their defaults on purpose, hence the one exception.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Werror
  -Wno-missing-field-initializers -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

# As on x86-64, where the tests have run: Arm's char is unsigned, and its compiler fuses multiplying and adding.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fsigned-char -ffp-contract=off)
  add_compile_options(-Wno-psabi) # It notes how GCC before version 10 passed some arguments.
endif()

if(GPUSCOPE_SANITIZE)
  # -Og compiles as fast as -O0 does, and the tests run faster. With sanitizers it causes false warnings of one kind.
  add_compile_options(-Og -Wno-maybe-uninitialized)
  add_compile_options(-g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(-fno-sanitize=vptr) # That check opens a pipe, and so fails in tests that use up all descriptors.
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
else()
  add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections,--as-needed,-z,relro)
endif()

if(GPUSCOPE_SANITIZE_THREADS)
  add_compile_options(-g1 -fsanitize=thread -Wno-tsan) # It warns of fences in Asio, which it cannot follow.
  add_link_options(-fsanitize=thread)
endif()

# Parsing these is most of the time that a small file takes to compile.
set(GPUSCOPE_PRECOMPILED <algorithm> <chrono> <format> <functional> <future> <map> <memory> <optional> <ranges> <set>
  <string> <variant> <vector> <tl/expected.hpp>)
