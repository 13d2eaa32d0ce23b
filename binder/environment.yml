# The conda packages of ../environment.yml, which Binder does not read. postBuild installs the lab itself.
name: window-lab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - openjdk=17
  - maven
  - pip
