# clang and libFuzzer, for `./dev fuzz` alone.
name: gpuscope-fuzz
channels:
  - conda-forge
dependencies:
  - clang=22.1
  - compiler-rt=22.1
  - llvm-tools=22.1 # llvm-symbolizer, for the lines in a report
