# All that `pip install .` needs, from conda-forge. See docs/installing.md.
name: primir
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - gxx
  - cmake
  - ninja
  - fmt
  - glog
  - libabseil
  - libhwy
  - libprotobuf
  - onednn
  - re2
  - zlib
