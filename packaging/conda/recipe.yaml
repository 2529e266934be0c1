# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build/conda
package:
  name: stint
  version: "0.1.0"

source:
  path: ../..

build:
  script:
    - cmake -S . -B build-conda -G Ninja ${CMAKE_ARGS:-} -DCMAKE_INSTALL_PREFIX="$PREFIX"
    - cmake --build build-conda --parallel "$CPU_COUNT"
    - cmake --install build-conda --strip
  dynamic_linking:
    # Jobs run a copy of the program, where a search path from $ORIGIN would lead nowhere. Everything
    # is linked in but SQLite, of which conda-forge has no archive. Its path stays absolute, and conda
    # writes the environment's own in at installation.
    binary_relocation: false

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.22
    - ninja
    - pkg-config
  host:
    - cli11
    - eigen
    - fmt
    - libboost-devel
    - libsqlite
    - nlohmann_json
    - rapidjson
    - spdlog >=1.12
    - tomlplusplus
    - xxhash
    - yaml
  ignore_run_exports:
    from_package: [fmt, libboost-devel, spdlog, tomlplusplus, xxhash]

tests:
  - script:
      - cp "$PREFIX/bin/stint" copy
      - printf '[steps.a]\nrun = "touch ran"\n' >stint.toml
      - ./copy run --executor local
      - test -e ran

about:
  summary: A workflow runner for Slurm
