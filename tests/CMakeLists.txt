find_package(ZLIB REQUIRED)
include(GoogleTest)

# Tests spend their time waiting, not computing, so they are built for a quick build.
add_compile_options(-O0)
set(GPUSCOPE_UNITY ${GPUSCOPE_UNITY_TESTS})

if(NOT CMAKE_CROSSCOMPILING)
  find_package(GTest REQUIRED)
elseif(EXISTS /usr/src/googletest) # Debian's package of the source. Its headers must go before those of build/env.
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory(/usr/src/googletest googletest SYSTEM)
  set_property(TARGET gtest gtest_main gmock APPEND PROPERTY COMPILE_OPTIONS -w)
  include_directories(BEFORE SYSTEM /usr/src/googletest/googletest/include /usr/src/googletest/googlemock/include)
else()
  return()
endif()

add_subdirectory(fake_driver)

add_executable(python_host stacks/python/host.cpp)
target_link_libraries(python_host PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(python_host PRIVATE -fno-sanitize=all) # It runs Python, and none of our code.
target_link_options(python_host PRIVATE -fno-sanitize=all)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(test_support PUBLIC gpuscope_library GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json
  ZLIB::ZLIB)
target_compile_definitions(test_support PUBLIC
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" FAKE_DRIVER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/fake_driver")
target_precompile_headers(test_support PRIVATE ${GPUSCOPE_PRECOMPILED} <gmock/gmock.h> <nlohmann/json.hpp>)
compile_by_folder(test_support)
add_dependencies(test_support fake_driver python_host)

# Unit tests mirror src/, and run under the sanitizers.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER unit_sources EXCLUDE REGEX "/tests/system/[^/]*$")
add_executable(unit_tests ${unit_sources} fuzz/targets.cpp)
target_link_libraries(unit_tests PRIVATE test_support)
target_compile_definitions(unit_tests PRIVATE PYTHON_HOST_PROGRAM="$<TARGET_FILE:python_host>")
target_precompile_headers(unit_tests REUSE_FROM test_support)
compile_by_folder(unit_tests)

if(GPUSCOPE_SANITIZE)
  gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  return()
endif()

# System tests run the product, as built into build/dist, against the fake driver.
find_program(TMUX_PROGRAM tmux REQUIRED)
set(GPUSCOPE_TESTED_FOLDER ${PROJECT_SOURCE_DIR}/build/dist CACHE PATH "Where the product under test is installed")
file(GLOB system_sources CONFIGURE_DEPENDS system/*.cpp)
add_executable(system_tests ${system_sources})
target_link_libraries(system_tests PRIVATE test_support bench_support)
target_compile_definitions(system_tests PRIVATE DIST_FOLDER="${GPUSCOPE_TESTED_FOLDER}"
  TMUX_PROGRAM="${TMUX_PROGRAM}" OBJDUMP_PROGRAM="${CMAKE_OBJDUMP}" BENCH_PROGRAM="$<TARGET_FILE:gpuscope-bench>")
add_dependencies(system_tests traced_job)
target_precompile_headers(system_tests REUSE_FROM test_support)
compile_by_folder(system_tests)
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
