find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_path(BOOST_INCLUDE boost/beast/version.hpp REQUIRED)
find_path(UTFCPP_INCLUDE utf8/unchecked.h REQUIRED)
find_path(CURL_INCLUDE curl/curl.h REQUIRED) # only the header: the system's library is loaded at run time
find_path(ELFUTILS_INCLUDE elfutils/libdwfl.h REQUIRED)
if(NOT CMAKE_CROSSCOMPILING) # A cross build has no copy of its own, and loads the system's.
  find_library(ELFUTILS_LIBRARY dw REQUIRED) # not linked: it is loaded when a native stack is met
endif()
find_library(ZLIB_ARCHIVE libz.a REQUIRED) # linked in and hidden, so that the system's libcurl gets the system's zlib
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_library(NCURSESW_LIBRARY ncursesw REQUIRED)
find_library(TINFOW_LIBRARY tinfow REQUIRED)
find_path(TERMINFO_SOURCE NAMES 78/xterm-256color PATH_SUFFIXES share/terminfo REQUIRED)

# Only NVIDIA's headers are needed to build. The libraries are the driver's, found at run time.
find_path(NVIDIA_INCLUDE nvml.h REQUIRED
  PATH_SUFFIXES targets/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${NVIDIA_INCLUDE})
