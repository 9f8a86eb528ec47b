cmake_minimum_required(VERSION 3.25)
project(gpuscope VERSION 0.1.0 LANGUAGES CXX)

option(GPUSCOPE_SANITIZE "Build the library and the unit tests under ASan and UBSan, and nothing else" OFF)
option(GPUSCOPE_SANITIZE_THREADS "Build everything under ThreadSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|injected)/[^/]*$")
add_library(gpuscope_library STATIC ${library_sources})
target_include_directories(gpuscope_library PUBLIC src)
target_include_directories(gpuscope_library SYSTEM PUBLIC ${BOOST_INCLUDE} ${ELFUTILS_INCLUDE}
  PRIVATE ${CURL_INCLUDE} ${UTFCPP_INCLUDE})
target_link_libraries(gpuscope_library
  PUBLIC tl::expected nvidia_headers Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE nlohmann_json::nlohmann_json ${NCURSESW_LIBRARY} ${TINFOW_LIBRARY} ${SQLITE_LIBRARY} ${ZLIB_ARCHIVE})
# The shared C++ runtime hides the demangler that sources/trace calls. The static one, which these two have, does not.
set(has_static_runtime "$<IN_LIST:$<TARGET_PROPERTY:NAME>,gpuscope$<SEMICOLON>gpuscope-bench>")
target_link_libraries(gpuscope_library INTERFACE "$<$<NOT:${has_static_runtime}>:stdc++;supc++>")
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS GPUSCOPE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(gpuscope_library PRIVATE ${GPUSCOPE_PRECOMPILED})
compile_by_folder(gpuscope_library)
include(cmake/page.cmake)

if(NOT GPUSCOPE_SANITIZE)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
  add_executable(gpuscope ${cli_sources})
  target_link_libraries(gpuscope PRIVATE gpuscope_library CLI11::CLI11)
  target_precompile_headers(gpuscope REUSE_FROM gpuscope_library)
  compile_by_folder(gpuscope)
  include(cmake/dist.cmake)
  include(cmake/marks.cmake)
  include(cmake/manuals.cmake)
  include(cmake/injected.cmake)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
