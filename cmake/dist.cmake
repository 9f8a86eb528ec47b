# The product: a folder that runs wherever it is put, on glibc 2.28 or later.

# With the C++ runtime linked in, a snapshot's two processes start a millisecond sooner each.
target_link_options(gpuscope PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)

install(TARGETS gpuscope RUNTIME DESTINATION bin)

# conda's GCC writes the environment's own folder into the RPATH, so that is replaced. It is an RPATH
# and not a RUNPATH because that goes before LD_LIBRARY_PATH, where there may be another ncurses.
find_program(PATCHELF_PROGRAM patchelf REQUIRED)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PATCHELF_PROGRAM}\" --force-rpath
  --set-rpath $ORIGIN/../lib/gpuscope \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/gpuscope\")")

get_filename_component(folder ${NCURSESW_LIBRARY} DIRECTORY)
foreach(name IN ITEMS libncursesw.so.6 libtinfow.so.6 libsqlite3.so.0)
  file(REAL_PATH ${folder}/${name} file)
  install(FILES ${file} DESTINATION lib/gpuscope RENAME ${name})
endforeach()

# elfutils and the libraries that it needs have a folder of their own, or the system's libcurl would get our zlib.
if(ELFUTILS_LIBRARY)
  get_filename_component(folder ${ELFUTILS_LIBRARY} DIRECTORY)
  foreach(name IN ITEMS libdw.so.1 libelf.so.1 libbz2.so.1.0 liblzma.so.5 libz.so.1 libzstd.so.1)
    file(REAL_PATH ${folder}/${name} file)
    install(FILES ${file} DESTINATION lib/gpuscope/elfutils RENAME ${name})
  endforeach()
endif()

# conda's ncurses cannot read the system's terminal descriptions, whose folders are named by letter
# and not in hex. Any terminal that is not listed here is treated as xterm-256color.
foreach(terminal IN ITEMS alacritty ansi foot gnome-256color konsole konsole-256color linux putty putty-256color rxvt
    rxvt-256color screen screen-256color screen.xterm-256color st-256color tmux tmux-256color vt100 vt102 vt220
    vte-256color xterm xterm-16color xterm-256color xterm-color)
  string(SUBSTRING ${terminal} 0 1 letter)
  string(HEX ${letter} folder)
  file(REAL_PATH ${TERMINFO_SOURCE}/${folder}/${terminal} file)
  install(FILES ${file} DESTINATION share/gpuscope/terminfo/${folder} RENAME ${terminal})
endforeach()

install(DIRECTORY demos DESTINATION share/gpuscope FILES_MATCHING PATTERN *.gpuscope PATTERN *.py PATTERN record.py EXCLUDE
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY deploy DESTINATION share/gpuscope USE_SOURCE_PERMISSIONS)
