# R and Python, for the packages in r/ and python/. Apart from main.yml, so that `./dev run` stays light.
name: gpuscope-languages
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pytest
  - mypy
  - pandas
  - pandas-stubs
  - matplotlib-base
  - ipython
  - ipykernel
  - nbclient
  - r-base=4.5
  - r-jsonlite
  - r-processx
  - r-ggplot2
  - r-testthat
  - r-withr
  - r-lintr
  - r-knitr
  - r-rmarkdown
  - r-roxygen2
  - r-remotes
  - pandoc
