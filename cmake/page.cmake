# The browser's page: Node bundles web/ into one document, which present/html/page.cpp takes into the executable.

find_program(NODE_PROGRAM node HINTS ${PROJECT_SOURCE_DIR}/build/env-web/bin REQUIRED)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS web/src/*)

set(page_folder ${PROJECT_BINARY_DIR}/page)
set(page_files ${page_folder}/page.html ${page_folder}/policy.txt)
add_custom_command(OUTPUT ${page_files}
  COMMAND ${NODE_PROGRAM} ${PROJECT_SOURCE_DIR}/web/build.mjs ${page_folder}
  DEPENDS ${page_sources} web/build.mjs web/package-lock.json web/tsconfig.json
  COMMENT "Bundling the page"
  VERBATIM)
set_source_files_properties(src/present/html/page.cpp PROPERTIES
  COMPILE_DEFINITIONS PAGE_FOLDER="${page_folder}" OBJECT_DEPENDS "${page_files}")
