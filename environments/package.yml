# What `./dev package` needs besides the product: CPack, and the rpmbuild that it runs.
name: gpuscope-package
channels:
  - conda-forge
dependencies:
  - cmake>=3.25
  - rpm-tools=4.20
