# Compiles each folder of a target as one file. Small files spend most of their time on the same headers and templates,
# so this halves a build. In return, the files of one folder may not use the same name for different private things.
option(GPUSCOPE_UNITY "Compile each folder as one file" ON)
option(GPUSCOPE_UNITY_TESTS "Compile each folder of tests as one file too, as the presets do" OFF)

function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GPUSCOPE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    # A unit costs two seconds however small it is, so these folders share one with their subfolders.
    string(REGEX REPLACE "^(src/(fleet|gpu|record))/.*" "\\1" folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
