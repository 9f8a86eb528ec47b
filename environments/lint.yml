# The linters, apart from main.yml so that `./dev run` need not download LLVM.
name: gpuscope-lint
channels:
  - conda-forge
dependencies:
  - clang=22.1 # for its built-in headers, which clang-tidy needs
  - clang-format=22.1
  - clang-tools=22.1
  - shellcheck
  - ruff
  - mypy
