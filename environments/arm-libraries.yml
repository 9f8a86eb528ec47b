# The Arm libraries that go with arm.yml.
name: gpuscope-arm-libraries
channels:
  - conda-forge
dependencies:
  - ncurses=6.6
  - libsqlite=3.52.0=h022381a_0 # the build without ICU, as in main.yml
  - zlib
  # Tests only.
  - libstdcxx
