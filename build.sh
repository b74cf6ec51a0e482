#!/usr/bin/env bash
# From a fresh Debian or Ubuntu machine to a verified matmul, or to a tested build.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")
source "$root/cmake/packages.sh"

usage() {
  cat <<END
usage: ./build.sh bench [gemmlt-bench flags]  build for this machine and run a verified matmul
       ./build.sh test [cmake flags]          build every target whose compiler is there and run the tests
       ./build.sh report [--quick] [-o NEW]   build for this machine, then probe, test and time its GPU
Each installs the Debian or Ubuntu packages that are missing, and builds in $root/build.
END
}

# build PRESET TARGETS [cmake flags]
build() {
  cmake -S "$root" --preset "$1" "${@:3}"
  cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target $2
}

case ${1:-} in
  bench)
    shift
    install_packages "${build_packages[@]}"
    if [[ -e /dev/kfd ]]; then install_llvm clang-@ lld-@; fi
    build native "gemmlt-bench catalogs" >&2
    if (($# == 0)); then set -- -r bf16_r -m 1024 -n 1024 -k 1024; fi
    exec "$root/build/bin/gemmlt-bench" -v "$@"
    ;;
  test)
    shift
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    install_llvm clang-@ lld-@ llvm-@-dev
    # The hip back end is tested against the real runtime. A machine with an AMD GPU keeps its own ROCm.
    if [[ ! -e /dev/kfd ]]; then
      install_packages libamdhip64-dev libamd-comgr-dev || echo "The tests against the HIP runtime will skip" >&2
    fi
    build all all "$@"
    exec ctest --test-dir "$root/build" --parallel "$(nproc)" --output-on-failure
    ;;
  report)
    shift
    echo "A first build takes roughly 10 minutes on 2 cores. The report then says how long it will take." >&2
    install_packages "${build_packages[@]}"
    if [[ -e /dev/kfd ]]; then install_llvm clang-@ lld-@; fi
    build native "gemmlt-report catalogs" >&2
    exec "$root/build/bin/gemmlt-report" "$@"
    ;;
  -h | --help | help) usage ;;
  *)
    if (($# > 0)); then echo "build.sh: unknown command '$1'" >&2; fi
    usage >&2
    exit 2
    ;;
esac
