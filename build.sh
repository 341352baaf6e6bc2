#!/usr/bin/env bash
# Builds primir in build/ and installs it in .venv/, with whatever that needs.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
  cat <<'END'
Usage: ./build.sh [COMMAND]

  (none)    build
  demo      build, and check a bundled model
  test      build, and run the C++ and Python tests; without a CUDA toolkit, it first fetches NVIDIA's headers and NVRTC
  page      build, and test the HTML report in headless Chromium
  docs      build, and write the manual as a site in build/site/; a broken link fails it
  lint      run clang-format, clang-tidy, ruff and mypy
  format    reformat the code
  sanitize  run the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
  fuzz      fuzz each reader and parser for ten minutes under the same, or for the SECONDS that follow
  races     check and run models on several threads under ThreadSanitizer
  aarch64   cross-compile on Debian, and run the C++ tests and those of the tuned kernels under qemu
  package   build a self-contained wheel and an sdist in dist/, for .venv's Python or for the PYTHON that follows
  installs  install that wheel and the last commit in new environments, and try them (about 10 GB)
  conda     build with conda-forge's newest compiler and libraries in build/conda/, and run the Python tests there
  bench     build, and compare speed and memory with onnx, ONNX Runtime and OpenVINO
  applications
            run RapidOCR, Silero VAD and exports of scikit-learn, XGBoost and LightGBM here and in ONNX Runtime
  deploy    export LeNet, and run it from C++ with a build that has only its kernels
  gpu       run the CUDA back end's tests and its benchmark on a real GPU, which nobody has done yet. If a WHEEL follows,
            nothing is built or fetched: it is installed for python3, which must have PyTorch, transformers, onnx,
            ONNX Runtime and pytest
  oracles   install MindSpore and PyTorch in build/oracles/, and compare with them (about 10 GB and an hour)
END
}

BUILD_PACKAGES=(g++ cmake ninja-build ccache python3-dev python3-venv protobuf-compiler libprotobuf-dev libabsl-dev
  libfmt-dev libgoogle-glog-dev libgtest-dev libgmock-dev libdnnl-dev libhwy-dev libre2-dev zlib1g-dev)
LINT_PACKAGES=(clang-format-19 clang-tidy-19 libomp-19-dev)

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that the equivalents of these are installed: $*"
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing system packages: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_venv() {
  need_packages "${BUILD_PACKAGES[@]}"
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  cmp -s pyproject.toml .venv/installed.toml && return
  echo "Installing Python packages in .venv/"
  .venv/bin/python -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))
print(*p["build-system"]["requires"], *p["project"].get("dependencies", []), *p["project"]["optional-dependencies"]["dev"], sep="\n")' |
    .venv/bin/pip install -q --disable-pip-version-check -r /dev/stdin
  cp pyproject.toml .venv/installed.toml
}

# For the tests of the CUDA back end, where there is no toolkit. The large libraries come only for their headers.
need_cuda() {
  need_venv
  local toolkit=${CUDA_HOME:-/usr/local/cuda}/include
  [[ -d build/nvidia/nvidia || $(uname -m) != x86_64 ]] && return
  [[ -f $toolkit/cudnn_graph.h ]] && grep -q '^#define CUDA_VERSION 13' "$toolkit/cuda.h" && return
  echo "Installing NVIDIA's packages in build/nvidia/"
  .venv/bin/pip install -q --disable-pip-version-check --target build/nvidia --no-deps \
    nvidia-{cuda-runtime,cuda-crt,cuda-cccl,cuda-nvrtc}'==13.0.*' 'nvidia-cublas==13.*' 'nvidia-cudnn-cu13==9.*'
}

configure() {
  local folder=$1
  shift
  cmake -S . -B "$folder" -G Ninja -DPython_EXECUTABLE="$PWD/.venv/bin/python" --log-level=WARNING "$@" >/dev/null
}

configure_main() {
  need_venv
  configure build -DPRIMIR_PYTHON=ON -DPRIMIR_TESTS=ON -Dpybind11_DIR="$(.venv/bin/python -m pybind11 --cmakedir)"
}

# The package is editable: Python files are used from the checkout, and the libraries are copied from build/.
build() {
  configure_main
  cmake --build build --parallel "$(nproc)" --target primir_python "$@"
  .venv/bin/pip install -q --disable-pip-version-check --no-build-isolation --no-deps --editable . \
    --config-settings=build-dir=build --config-settings=build.targets=primir_python
}

# MindSpore needs NumPy 1, so the oracles have an environment of their own.
need_oracles() {
  [[ -x build/oracles/bin/pip ]] || python3 -m venv build/oracles
  build/oracles/bin/pip install -q --disable-pip-version-check 'mindspore==2.10.*' 'numpy<2' torch torchvision transformers onnx
  for environment in .venv build/oracles; do
    "$environment/bin/pip" install -q --disable-pip-version-check --no-deps mindcv==0.3.0 pyyaml tqdm
  done
}

# Outside .venv, so that the tests and mypy still run without PyTorch.
need_torch() {
  [[ -d build/torch/torch ]] ||
    .venv/bin/pip install -q --disable-pip-version-check --target build/torch torch torchvision timm transformers expecttest
}

# Without their dependencies, which would bring second copies of NumPy and ONNX Runtime.
need_applications() {
  need_packages espeak-ng fonts-dejavu-core
  [[ -d build/applications ]] ||
    .venv/bin/pip install -q --disable-pip-version-check --target build/applications --no-deps rapidocr_onnxruntime \
      opencv-python-headless pillow pyclipper shapely six silero_vad skl2onnx onnxmltools lightgbm xgboost-cpu
}

# Optimum pins an older transformers, so it has a folder of its own.
need_optimum() {
  [[ -d build/optimum/optimum ]] && return
  .venv/bin/pip install -q --disable-pip-version-check --target build/optimum 'transformers==4.57.*'
  .venv/bin/pip install -q --disable-pip-version-check --target build/optimum --no-deps optimum-onnx==0.1.0 'optimum==2.1.*'
}

# Without its dependencies OpenVINO has no telemetry. The rest fetch and quantise published models.
need_peers() {
  .venv/bin/pip install -q --disable-pip-version-check huggingface_hub safetensors
  [[ -d build/peers/openvino ]] ||
    .venv/bin/pip install -q --disable-pip-version-check --target build/peers --no-deps openvino onnx-ir
}

need_shape_tools() {
  [[ -d build/shape-tools ]] ||
    .venv/bin/pip install -q --disable-pip-version-check --target build/shape-tools --no-deps onnx-shape-inference==0.4.0 onnx-ir
}

need_simplifiers() {
  [[ -d build/simplifiers/onnxsim ]] || .venv/bin/pip install -q --disable-pip-version-check --target build/simplifiers \
    --no-deps onnxslim==0.1.99 onnxsim==0.8.1 colorama rich markdown-it-py mdurl
}

# Their packages come without the configs, and need far more packages than their networks do.
need_zoos() {
  local environment zoo commit
  for environment in .venv build/oracles; do
    "$environment/bin/pip" install -q --disable-pip-version-check --no-deps mindyolo==0.5.0 mindocr==0.5.0 \
      mindaudio==0.3.0 opencv-python-headless
    "$environment/bin/pip" install -q --disable-pip-version-check addict easydict pillow requests sentencepiece six
  done
  # mindocr imports names that later versions have dropped.
  [[ -d build/zoo-hub ]] || .venv/bin/pip install -q --disable-pip-version-check --target build/zoo-hub 'huggingface_hub==0.36.*'
  while read -r zoo commit; do
    [[ -d build/zoo-sources/$zoo ]] || git clone -q --filter=blob:none "https://github.com/mindspore-lab/$zoo" "build/zoo-sources/$zoo"
    git -C "build/zoo-sources/$zoo" checkout -q "$commit"
  done <<'END'
mindyolo ab78645665fd7e6682ffbeaf3b67f3d2c6071f05
mindocr 6dd7792388e25436552fada9553215453693e610
mindaudio 4c7b609f09211bf3c699b97ebbfcced022ffcdc9
END
}

# mindone pins an older transformers, so it has a folder of its own.
need_mindone() {
  build/oracles/bin/pip install -q --disable-pip-version-check diffusers
  [[ -d build/mindone/mindone ]] && return
  .venv/bin/pip install -q --disable-pip-version-check --target build/mindone transformers==4.57.1 jinja2 omegaconf \
    opencv-python-headless pillow sentencepiece trampoline
  .venv/bin/pip install -q --disable-pip-version-check --target build/mindone --no-deps mindone==0.5.0
}

# Outside .venv, so that mypy gives the same answers with and without it.
need_mkdocs() {
  [[ -d build/mkdocs/mkdocs ]] || .venv/bin/pip install -q --disable-pip-version-check --target build/mkdocs \
    'mkdocs==1.6.*' 'mkdocstrings-python==2.*' pygments
}

cpp_files() { find mindspore python tests examples cmake -name '*.cc' -o -name '*.h' -o -name '*.cuh'; }

lint() {
  need_packages "${LINT_PACKAGES[@]}"
  need_cuda
  configure_main
  .venv/bin/ruff format --check
  .venv/bin/ruff check
  # What mypy makes of a mixed tuple can depend on the hash seed.
  PYTHONHASHSEED=0 .venv/bin/mypy
  cpp_files | xargs clang-format-19 --dry-run --Werror
  # clang cannot read GCC's precompiled headers, so it gets compile commands without them.
  configure build/lint -DPRIMIR_PYTHON=ON -DPRIMIR_TESTS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
    -Dpybind11_DIR="$(.venv/bin/python -m pybind11 --cmakedir)"
  cmake --build build/lint --target primir_codegen >/dev/null
  # Most sources are read a folder at a time, as they are compiled.
  local groups
  mapfile -t groups < <(find build/lint -name 'unity_*.cxx')
  {
    printf '%s\n' "${groups[@]}"
    cpp_files | grep '\.cc$' | grep -vxFf <(sed -n "s|^#include \"$PWD/\(.*\)\"|\1|p" "${groups[@]}")
  } | xargs -P "$(nproc)" -n 1 clang-tidy-19 -p build/lint --quiet 2>&1 |
    { grep -v ' generated\.$' || true; }
}

deploy() {
  local folder=$PWD/build/deploy
  mkdir -p "$folder"
  .venv/bin/primir export examples/lenet.py:LeNet --input 'x=f32[batch,1,32,32]' -o "$folder/lenet.mindir"
  configure "$folder/primir" -DPRIMIR_OPS="$(.venv/bin/primir ops "$folder/lenet.mindir")"
  cmake --build "$folder/primir" --parallel "$(nproc)"
  cmake --install "$folder/primir" --prefix "$folder/prefix" >/dev/null
  cmake -S examples/deploy -B "$folder/program" -G Ninja -DCMAKE_PREFIX_PATH="$folder/prefix" >/dev/null
  cmake --build "$folder/program"
  "$folder/program/deploy" "$folder/lenet.mindir" batch=2
}

# Gives an unpacked wheel the licences of the system libraries that it carries, and of pybind11, which is compiled in.
add_licences() {
  local info library package common
  info=$(echo "$1"/*.dist-info)
  for library in "$1"/primir.libs/*; do
    library=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\.so/.so/')
    package=$(dpkg-query --search "*/$(g++ -print-multiarch)/$library" | sed -n '1s/:.*//p')
    cp "/usr/share/doc/$package/copyright" "$info/licenses/$package"
  done
  # Debian's files only point to the common licences, such as libgomp's GPL.
  mkdir -p "$info/licenses/common-licenses"
  for common in /usr/share/common-licenses/*; do
    if grep -qsE "$common([^-0-9]|\$)" "$info"/licenses/*; then cp "$common" "$info/licenses/common-licenses/"; fi
  done
  .venv/bin/python -c 'from importlib.metadata import files
print(next(file for file in files("pybind11") if file.name == "LICENSE").read_text(), end="")' >"$info/licenses/pybind11"
  sed -i '/^License-File: /d' "$info/METADATA"
  find "$info/licenses" -type f -printf 'License-File: %P\n' | sort | sed -i '/^License-Expression: /r /dev/stdin' "$info/METADATA"
}

package() {
  local staged=build/package
  need_packages patchelf
  # Later versions of auditwheel refuse Debian 12's patchelf.
  .venv/bin/pip install -q --disable-pip-version-check 'auditwheel==6.4.*' build wheel
  rm -rf dist "$staged"
  .venv/bin/python -m build --no-isolation --sdist >/dev/null
  mkdir -p "$staged"
  if (($#)); then
    # With the same build folder, ccache can serve this build from the checkout's.
    "$1" -m pip wheel -q --disable-pip-version-check --no-deps --wheel-dir "$staged" --config-settings=build-dir=build dist/*.tar.gz
  else
    .venv/bin/python -m build --no-isolation --wheel --outdir "$staged" -Cbuild-dir=build -Cbuild.targets=primir_python >/dev/null
  fi
  .venv/bin/auditwheel repair --wheel-dir "$staged/repaired" "$staged"/*.whl
  .venv/bin/wheel unpack --dest "$staged/unpacked" "$staged"/repaired/*.whl
  add_licences "$staged"/unpacked/*
  .venv/bin/wheel pack --dest-dir dist "$staged"/unpacked/*
}

gpu() {
  local python=python3
  if (($#)); then
    python3 -m pip install -q --disable-pip-version-check --no-index --no-deps --force-reinstall "$1"
  else
    need_cuda
    build
    need_torch
    python=.venv/bin/python
    export PYTHONPATH=$PWD/build/torch
  fi
  export PRIMIR_TEST_GPU=1 PYTHONUNBUFFERED=1
  "$python" -c 'import primir; primir.set_device("GPU")'
  "$python" -m pytest --numprocesses 4 --dist worksteal tests/python/cuda
  compute-sanitizer --error-exitcode 1 --report-api-errors no "$python" -m pytest tests/python/cuda/test_{kernels,training}.py
  "$python" -m benchmarks.gpu_speed
}

# Debian's libraries for arm64 are unpacked in the build folder, so that the system's own stay as they are.
aarch64() {
  local folder=$PWD/build/aarch64 link
  local root=$folder/root apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt")
  need_venv
  need_packages g++-aarch64-linux-gnu qemu-user
  if [[ ! -d $root ]]; then
    mkdir -p "$folder"/apt/{lists,archives}/partial
    touch "$folder/apt/status"
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends libgomp1 python3 libpython3-dev \
      $(printf '%s\n' "${BUILD_PACKAGES[@]}" | grep '^z\?lib')
    find "$folder/apt/archives" -name '*.deb' -exec dpkg -x {} "$root" \;
    find "$root" -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
  fi
  # ONNX Runtime crashes on the host's description of its processors. qemu looks for this one first.
  mkdir -p "$root/proc"
  printf 'processor : %d\nFeatures : fp asimd\nCPU implementer : 0x41\nCPU architecture: 8\nCPU part : 0xd08\n\n' \
    $(seq 0 $(($(nproc --all) - 1))) >"$root/proc/cpuinfo"
  [[ -d $folder/site ]] || .venv/bin/pip install -q --disable-pip-version-check --target "$folder/site" --only-binary :all: \
    --platform=manylinux{2014,_2_28}_aarch64 ml_dtypes numpy 'onnx==1.24.*' onnxruntime pytest PyYAML safetensors tqdm
  printf '#!/bin/bash\nPYTHONPATH=%q exec qemu-aarch64 -L %q %q "$@"\n' "$folder/site" "$root" "$root/usr/bin/python3" >"$folder/python"
  chmod +x "$folder/python"
  configure "$folder/build" -DPRIMIR_PYTHON=ON -DPython_EXECUTABLE="$folder/python" \
    -DPython_INCLUDE_DIR="$(echo "$root"/usr/include/python3*)" -Dpybind11_DIR="$(.venv/bin/python -m pybind11 --cmakedir)" \
    -DPRIMIR_TESTS=ON -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_SYSROOT="$root" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root"
  cmake --build "$folder/build" --parallel "$(nproc)"
  ctest --test-dir "$folder/build" --output-on-failure
  cp -r python/primir .venv/lib/python*/site-packages/primir-*.dist-info "$folder/site"
  cmake --install "$folder/build" --component python --prefix "$folder/site" >/dev/null
  QEMU_CPU=cortex-a72 "$folder/python" -m pytest -q -p no:cacheprovider \
    tests/python/runtime/test_{integer_products,packed_codes,convolutions,recurrent,fusion,special_values}.py
}

# Follows the steps that docs/installing.md gives for conda-forge, whose newest compiler and libraries it takes each time.
conda_forge() {
  local folder=$PWD/build/conda tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $tool ]]; then
    echo "This needs micromamba, mamba or conda." >&2
    exit 2
  fi
  rm -rf "$folder"
  "$tool" env create --quiet --yes --prefix "$folder/env" --file environment.yml
  "$tool" run --prefix "$folder/env" pip install -q '.[dev]' --config-settings=build-dir="$folder/build"
  # test_package.py and the C++ tutorial are about the build in build/.
  OMP_WAIT_POLICY=passive "$tool" run --prefix "$folder/env" pytest --numprocesses auto --dist worksteal \
    --ignore tests/python/test_package.py -k 'not cpp-op.md'
}

# Findings are written to build/fuzz/, and the inputs that reach new code are kept there for the next run.
fuzz() {
  local names=(onnx mindir checkpoint types)
  need_packages clang-19 libclang-rt-19-dev libomp-19-dev llvm-19
  configure build/fuzz -DPRIMIR_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++-19
  cmake --build build/fuzz --parallel "$(nproc)" --target "${names[@]/#/fuzz_}"
  .venv/bin/python -W ignore -m tests.stress.seeds build/fuzz/inputs
  printf '%s\n' "${names[@]}" | TMPDIR=$PWD/build/fuzz xargs -P "$(nproc)" -I @ \
    env build/fuzz/tests/stress/fuzz_@ build/fuzz/inputs/@ -artifact_prefix=build/fuzz/@- -max_total_time="$1" \
    -max_len=16384 -timeout=20 -verbosity=0 -print_final_stats=1
}

case "${1:-build}" in
  build) build ;;
  demo)
    build
    .venv/bin/python examples/demo.py
    ;;
  test)
    need_cuda
    build all
    ctest --test-dir build --output-on-failure
    # Threads that spin would take the cores from the other workers.
    OMP_WAIT_POLICY=passive .venv/bin/pytest --numprocesses auto --dist worksteal
    ;;
  page)
    build
    need_packages chromium chromium-driver fonts-dejavu-core
    .venv/bin/pip install -q --disable-pip-version-check selenium
    .venv/bin/pytest tests/page
    ;;
  docs)
    build
    need_mkdocs
    PATH=$PWD/.venv/bin:$PATH PYTHONPATH=build/mkdocs .venv/bin/python -m mkdocs build
    ;;
  lint) lint ;;
  format)
    need_packages "${LINT_PACKAGES[@]}"
    need_venv
    .venv/bin/ruff format
    cpp_files | xargs clang-format-19 -i
    ;;
  sanitize)
    need_venv
    configure build/sanitize -DPRIMIR_TESTS=ON -DPRIMIR_SANITIZE=ON
    cmake --build build/sanitize --parallel "$(nproc)"
    ctest --test-dir build/sanitize --output-on-failure
    ;;
  fuzz)
    build
    fuzz "${2:-600}"
    ;;
  races)
    build
    configure build/races -DPRIMIR_RACES=ON
    cmake --build build/races --parallel "$(nproc)" --target threads
    .venv/bin/python -W ignore -m tests.stress.seeds build/races/inputs
    build/races/tests/stress/threads build/races/inputs/onnx
    ;;
  package)
    build
    package "${@:2}"
    ;;
  gpu) gpu "${@:2}" ;;
  installs)
    build
    package
    need_oracles
    .venv/bin/pytest tests/installed
    ;;
  conda) conda_forge ;;
  aarch64) aarch64 ;;
  bench)
    build
    .venv/bin/python -m benchmarks.inference_speed
    .venv/bin/python -m benchmarks.large_file
    .venv/bin/python -m benchmarks.large_model
    .venv/bin/python -m benchmarks.large_export
    need_peers
    PYTHONPATH=build/peers .venv/bin/python -m benchmarks.run_speed
    PYTHONPATH=build/peers .venv/bin/python -m benchmarks.published build/models
    .venv/bin/python -m benchmarks.decode_speed build/models
    .venv/bin/python -m benchmarks.load_speed
    .venv/bin/python -m benchmarks.load_speed --published build/models
    .venv/bin/python -m benchmarks.scaling
    need_simplifiers
    PYTHONPATH=build/simplifiers .venv/bin/python -m benchmarks.simplify_speed
    PYTHONPATH=build/simplifiers .venv/bin/python -m benchmarks.simplify_nodes
    PYTHONPATH=build/simplifiers .venv/bin/python -m benchmarks.simplify_nodes --published build/models
    .venv/bin/python -m benchmarks.large_simplify
    need_shape_tools
    PYTHONPATH=build/shape-tools .venv/bin/python -m benchmarks.shape_tools
    ;;
  applications)
    build
    need_applications
    need_torch
    PYTHONPATH=build/applications:build/torch .venv/bin/python -m benchmarks.applications
    PYTHONPATH=build/applications .venv/bin/python -m benchmarks.classical_models
    ;;
  deploy)
    build
    deploy
    ;;
  oracles)
    build
    need_oracles
    .venv/bin/python -m benchmarks.trace_speed
    .venv/bin/python -m benchmarks.gradients
    need_torch
    export PYTHONPATH=$PWD/build/torch
    .venv/bin/pytest tests/python/pytorch tests/python/test_docs.py
    .venv/bin/python -m benchmarks.torch_functions
    .venv/bin/python -m benchmarks.torch_pretrained
    .venv/bin/python -m benchmarks.torch_sweep torchvision timm transformers
    need_optimum
    PYTHONPATH=build/optimum:$PYTHONPATH .venv/bin/python -m benchmarks.merged_decoder build/distilgpt2
    unset PYTHONPATH
    build/oracles/bin/python -m benchmarks.flop_counts
    .venv/bin/python -m tests.python.mindir_export.sweep
    .venv/bin/python -m tests.python.mindir_export.sweep --mindspore build/oracles/bin/python
    MINDSPORE_PYTHON=$PWD/build/oracles/bin/python .venv/bin/pytest tests/python/mindir_export/test_hard_values.py
    .venv/bin/python -m benchmarks.train_speed
    .venv/bin/python -m benchmarks.eager_speed
    .venv/bin/python -m tests.python.training.losses build/oracles/bin/python
    build/oracles/bin/python -m benchmarks.zoo.record build/zoo
    .venv/bin/python -m benchmarks.zoo.compare build/zoo
    .venv/bin/python -m benchmarks.zoo.onnx_export build/zoo
    .venv/bin/python -m benchmarks.zoo.mindir_export build/zoo build/oracles/bin/python
    build/oracles/bin/python -m benchmarks.zoo.mindir_import export build/zoo build/zoo-mindir
    .venv/bin/python -m benchmarks.zoo.mindir_import compare build/zoo build/zoo-mindir
    need_zoos
    PYTHONPATH=build/zoo-hub build/oracles/bin/python -m benchmarks.zoo.record_networks build/zoo-sources build/zoo-networks.json
    PYTHONPATH=build/zoo-hub .venv/bin/python -m benchmarks.zoo.check_networks build/zoo-sources build/zoo-networks.json
    need_mindone
    build/oracles/bin/python -m benchmarks.zoo.record_mindone build/zoo-mindone.json
    PYTHONPATH=build/mindone .venv/bin/python -m benchmarks.zoo.check_mindone build/zoo-mindone.json
    ;;
  -h | --help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
