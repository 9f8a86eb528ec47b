# CPack's settings for the .deb and the .rpm. `./dev package` gives it VERSION, PROCESSOR, and the product's folder as PRODUCT.

set(CPACK_PACKAGE_NAME gpuscope)
set(CPACK_PACKAGE_VERSION $ENV{VERSION})
set(CPACK_PACKAGE_FILE_NAME gpuscope-${CPACK_PACKAGE_VERSION})
set(CPACK_PACKAGE_VENDOR "The gpuscope authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Monitor for GPUs that says why a job is slow")
set(CPACK_PACKAGE_DESCRIPTION [[
gpuscope shows what GPUs are doing, in the terminal and the browser.
It records any job step by step, and says why it is slow and what to change.
It needs no root, no CUDA toolkit and no change to the job.]])
set(CPACK_INSTALLED_DIRECTORIES $ENV{PRODUCT} usr)
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)

# Neither depends on a driver, whose package has many names, and without which recordings can still be read.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE $ENV{DEBIAN_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libcurl4 | libcurl4t64 | libcurl3-gnutls | libcurl3t64-gnutls")
set(CPACK_DEBIAN_PACKAGE_SECTION utils)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_ARCHITECTURE $ENV{PROCESSOR})
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= 2.28, libcurl.so.4()(64bit)") # The package that has it varies.
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
set(CPACK_RPM_COMPRESSION_TYPE gzip)
# Our private ncurses and SQLite must not be offered to other packages.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
# The files stay as they were tested, and no name of the build's machine gets in.
set(CPACK_RPM_SPEC_MORE_DEFINE [[
%define __os_install_post %{nil}
%define _build_id_links none
%define _buildhost localhost]])
# Folders that the system's own packages have.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system)
foreach(folder IN ITEMS bash-completion bash-completion/completions cmake fish fish/vendor_completions.d man man/man1
    pkgconfig zsh zsh/site-functions)
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/${folder})
endforeach()

if(NOT EXISTS $ENV{PRODUCT}/lib/gpuscope/elfutils) # A cross build loads the system's.
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libdw1 | libdw1t64")
  string(APPEND CPACK_RPM_PACKAGE_REQUIRES ", libdw.so.1()(64bit)")
endif()
