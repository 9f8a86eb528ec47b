# The system tests run programs in the same way.
add_library(bench_support STATIC child.cpp process_tree.cpp)
target_link_libraries(bench_support PUBLIC gpuscope_library util)
compile_by_folder(bench_support)

add_executable(gpuscope-bench floor.cpp main.cpp measure.cpp)
target_link_libraries(gpuscope-bench PRIVATE bench_support)
compile_by_folder(gpuscope-bench)
# So that it can be copied to the machine that has the GPU.
target_link_options(gpuscope-bench PRIVATE -static-libstdc++ -static-libgcc)

add_executable(marks-bench marks.cpp)
target_link_libraries(marks-bench PRIVATE mark Threads::Threads)

add_executable(gpuscope-soak soak.cpp)
target_link_libraries(gpuscope-soak PRIVATE gpuscope_library)
add_dependencies(gpuscope-bench gpuscope-soak) # so that the tests, which build that, keep this compiling

add_executable(stack-reader tearing/reader.cpp)
target_link_libraries(stack-reader PRIVATE gpuscope_library)
add_dependencies(gpuscope-bench stack-reader)
