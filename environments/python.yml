# One of the interpreters whose stacks the tests read. tools/pythons.sh lists them, and names each in the place of PACKAGE.
name: gpuscope-python
channels:
  - conda-forge
dependencies:
  - PACKAGE
