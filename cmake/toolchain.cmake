# The compiler that ./dev installs from environments/main.yml. Its name has the processor in it, which a preset cannot know.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH gpuscope_root)
set(CMAKE_CXX_COMPILER ${gpuscope_root}/build/env/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)
