# What people and shells read: the manual, the man page, the completions and the licences.

install(FILES README.md CHANGELOG.md LICENSE THIRD_PARTY.md DESTINATION share/doc/gpuscope)
install(DIRECTORY docs DESTINATION share/doc/gpuscope FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN *.svg)

# install_output(PATH ARGUMENTS...): what gpuscope prints for those.
function(install_output path)
  cmake_path(GET path PARENT_PATH folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${path})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed/${folder})
  add_custom_command(TARGET gpuscope POST_BUILD COMMAND gpuscope ${ARGN} > ${file} BYPRODUCTS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

install_output(share/man/man1/gpuscope.1 manual)
install_output(share/bash-completion/completions/gpuscope completion bash)
install_output(share/zsh/site-functions/_gpuscope completion zsh)
install_output(share/fish/vendor_completions.d/gpuscope.fish completion fish)

# These licences ask that their text goes with every copy. conda keeps it in its cache and not in the environment, so
# it is saved while that is there. `./dev package` refuses to do without; a build for oneself can.
set(licences ${PROJECT_BINARY_DIR}/licences)
file(MAKE_DIRECTORY ${licences})
# save_licence(PACKAGE FOLDER)
function(save_licence package folder)
  file(GLOB records ${CMAKE_PREFIX_PATH}/conda-meta/${package}-[0-9]*.json)
  foreach(record IN LISTS records)
    file(READ ${record} json)
    string(JSON unpacked ERROR_VARIABLE unknown GET "${json}" extracted_package_dir)
    if(NOT unknown AND EXISTS ${unpacked}/info/licenses)
      file(COPY ${unpacked}/info/licenses/ DESTINATION ${licences}/${folder})
    endif()
  endforeach()
endfunction()
foreach(package IN ITEMS bzip2 cli11 cpp-expected elfutils libboost-headers liblzma libzlib ncurses nlohmann_json zstd)
  save_licence(${package} ${package})
endforeach()
save_licence(patchelf elfutils) # The LGPL builds on the GPL, whose text this package has and elfutils's lacks.
# save_notice(HEADER PACKAGE): for a package whose only licence text is the comment at the top of its headers.
function(save_notice header package)
  file(READ ${header} text LIMIT 8192)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} notice)
  cmake_path(GET header FILENAME name)
  file(WRITE ${licences}/${package}/${name}.txt "${notice}*/\n")
endfunction()
foreach(header IN ITEMS cuda.h cupti.h nvml.h)
  save_notice(${NVIDIA_INCLUDE}/${header} nvidia)
endforeach()
save_notice(${UTFCPP_INCLUDE}/utf8/core.h utfcpp)
install(DIRECTORY ${licences} DESTINATION share/doc/gpuscope)
foreach(package IN ITEMS preact uplot)
  install(FILES web/node_modules/${package}/LICENSE DESTINATION share/doc/gpuscope/licences/${package})
endforeach()
