# Stand-ins for NVIDIA's libraries. They are never installed.
add_library(fake_scenario OBJECT scenario.cpp capture.cpp)
add_library(fake_nvml_functions OBJECT nvml_devices.cpp nvml_readings.cpp nvml_processes.cpp)
add_library(fake_cuda_functions OBJECT cuda.cpp)
foreach(part IN ITEMS fake_scenario fake_nvml_functions fake_cuda_functions)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${part} PUBLIC nvidia_headers nlohmann_json::nlohmann_json ZLIB::ZLIB Threads::Threads)
  compile_by_folder(${part})
endforeach()

function(add_fake target name folder)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE fake_scenario ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} VERSION 580.178.04 SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

add_fake(fake_nvml nvidia-ml current fake_nvml_functions)
add_fake(fake_cuda cuda current fake_cuda_functions)
add_fake(fake_old_nvml nvidia-ml old fake_nvml_functions)
target_link_options(fake_old_nvml PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old_release.map)

# A library of the CUDA driver's name, in which a thread can spin.
add_library(fake_spinner MODULE spinner.cpp)
set_target_properties(fake_spinner PROPERTIES OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/spinner)

# Steps the wall clock and fills the disk, for a process that preloads it.
add_library(mishaps MODULE mishaps.cpp)
target_link_libraries(mishaps PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

# Refuses what Yama would, for a process that preloads it.
add_library(yama MODULE yama.cpp)

# One library is both the driver and CUPTI. That of CUPTI's name only leads to it, and lies where pip would put it.
add_library(fake_tracing SHARED cupti.cpp)
target_link_libraries(fake_tracing PUBLIC nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(fake_tracing PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY tracing)
file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
add_library(fake_cupti SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp)
target_link_libraries(fake_cupti PRIVATE -Wl,--no-as-needed fake_tracing)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13
  LIBRARY_OUTPUT_DIRECTORY tracing/venv/lib/python3.13/site-packages/nvidia/cu13/lib)
add_executable(traced_job traced_job.cpp)
target_link_libraries(traced_job PRIVATE fake_tracing)
target_link_options(traced_job PRIVATE LINKER:--disable-new-dtags) # Its RPATH goes before the tests' LD_LIBRARY_PATH.
add_dependencies(traced_job fake_cupti)

# A job whose stacks are tested, as users build theirs: optimised, with debug information and without.
foreach(debug_level IN ITEMS 0 2)
  set(job calling_job_g${debug_level})
  add_executable(${job} calling_job.cpp)
  target_compile_options(${job} PRIVATE -O2 -g${debug_level} -fomit-frame-pointer
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=${PROJECT_SOURCE_DIR}/)
  target_link_libraries(${job} PRIVATE fake_tracing)
  target_link_options(${job} PRIVATE LINKER:--disable-new-dtags)
  add_dependencies(traced_job ${job})
endforeach()

add_custom_target(fake_driver DEPENDS mishaps yama fake_nvml fake_cuda fake_old_nvml fake_spinner fake_cupti)
