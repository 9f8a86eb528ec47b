# What `./dev bench` compares `report` and the reading of stacks with.
name: gpuscope-bench
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pandas
  - py-spy
