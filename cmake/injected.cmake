# The library that `run` loads into a job. It has a C++ runtime of its own, hidden, so that the job's may be any.
file(GLOB injected_sources CONFIGURE_DEPENDS src/injected/*.cpp src/stacks/python/*.cpp)
set(injected_exports ${PROJECT_SOURCE_DIR}/src/injected/exports.map)
add_library(gpuscope-injected MODULE ${injected_sources} src/base/text.cpp src/base/utf8.cpp)
target_include_directories(gpuscope-injected PRIVATE src)
target_include_directories(gpuscope-injected SYSTEM PRIVATE ${UTFCPP_INCLUDE})
target_link_libraries(gpuscope-injected PRIVATE nvidia_headers tl::expected Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gpuscope-injected PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${injected_exports},-z,nodelete,-z,defs)
set_target_properties(gpuscope-injected PROPERTIES CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${injected_exports})
# python_memory.cpp holds a copy of a Python file.
set_source_files_properties(src/injected/python_memory.cpp PROPERTIES
  OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/python/gpuscope/_memory.py SKIP_UNITY_BUILD_INCLUSION ON)
compile_by_folder(gpuscope-injected)
add_dependencies(gpuscope gpuscope-injected)

install(TARGETS gpuscope-injected LIBRARY DESTINATION lib/gpuscope)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PATCHELF_PROGRAM}\" --remove-rpath
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/gpuscope/libgpuscope-injected.so\")")
