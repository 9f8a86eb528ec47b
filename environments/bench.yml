# What `./dev bench` compares `report` with.
name: gpuscope-bench
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pandas
