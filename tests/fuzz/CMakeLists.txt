# A project of its own, which `./dev fuzz` builds with clang. It has only the sources that the targets reach.
cmake_minimum_required(VERSION 3.25)
project(gpuscope_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_path(BOOST_INCLUDE boost/pfr.hpp REQUIRED)
find_path(UTFCPP_INCLUDE utf8/unchecked.h REQUIRED)

cmake_path(SET source NORMALIZE ${PROJECT_SOURCE_DIR}/../../src)
set(patterns
  inputs/logs/* inputs/logs/formats/* inputs/profiles/* store/* platform/draft
  record/trace/* record/marks/line record/marks/script
  fleet/prometheus/fleet_builder fleet/prometheus/recording fleet/prometheus/reply fleet/prometheus/fleet_builder_finish
  host/* stacks/python/*
  platform/background platform/clock platform/environment platform/file platform/file_id platform/instruction_sampler
  platform/input_file platform/url platform/helper platform/poll_set compare/* present/export/export_output
  base/* model/* health/* remote/*)
list(TRANSFORM patterns REPLACE ".+" "${source}/\\0.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
# What a host sends is diagnosed and shown.
file(GLOB_RECURSE shown_sources CONFIGURE_DEPENDS ${source}/diagnosis/*.cpp ${source}/knowledge/*.cpp ${source}/stats/*.cpp
  ${source}/present/document/*.cpp ${source}/present/json/*.cpp ${source}/present/terminal/*.cpp ${source}/present/wording/*.cpp)
list(FILTER shown_sources EXCLUDE REGEX "/(comparison|fleet)_(json|document).cpp$") # They would need the page.

set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_library(parsers STATIC ${sources} ${shown_sources})
include(../../cmake/unity.cmake)
compile_by_folder(parsers)
target_include_directories(parsers PUBLIC ${source})
target_include_directories(parsers SYSTEM PRIVATE ${UTFCPP_INCLUDE} ${BOOST_INCLUDE})
target_compile_definitions(parsers PUBLIC _GLIBCXX_ASSERTIONS GPUSCOPE_VERSION="fuzz")
target_compile_options(parsers PUBLIC -O1 -g1 ${sanitizers})
target_link_options(parsers PUBLIC ${sanitizers})
target_link_libraries(parsers PUBLIC tl::expected nlohmann_json::nlohmann_json ZLIB::ZLIB ${SQLITE_LIBRARY} stdc++ supc++)
target_precompile_headers(parsers PRIVATE <algorithm> <chrono> <format> <functional> <future> <map> <tl/expected.hpp>)

add_executable(fuzzer targets.cpp ../support/sandbox.cpp)
target_include_directories(fuzzer PRIVATE ..)
target_link_libraries(fuzzer PRIVATE parsers GTest::gmock)
# What is counted as covered should be the product's code, not that of the checks.
target_compile_options(fuzzer PRIVATE -fno-sanitize=fuzzer)
