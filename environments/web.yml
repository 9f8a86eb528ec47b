# Node builds the page, and is not needed at run time. It is apart from main.yml, whose SQLite would hold it at
# version 12.
name: gpuscope-web
channels:
  - conda-forge
dependencies:
  - nodejs=24
