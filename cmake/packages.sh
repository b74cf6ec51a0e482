# Installs Debian and Ubuntu packages for build.sh and .ci/run.

build_packages=(g++ cmake ninja-build libcli11-dev libeigen3-dev libfccp-dev libfmt-dev libgtest-dev libmsgpack-cxx-dev
  libopenblas0 libpopt-dev libspdlog-dev libutfcpp-dev libxxhash-dev libyaml-cpp-dev libzstd-dev)
# For the tests of installing and packaging.
test_packages=(dpkg-dev file git pkgconf)

is_installed() { [[ $(dpkg-query --show --showformat=' ${db:Status-Status}' "$1" 2>&1) == *" installed"* ]]; }

apt_get() {
  local sudo=()
  if ((EUID != 0)); then sudo=(sudo); fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@" >&2
}

update_package_lists() {
  # One broken source fails the update, and the packages may well come from another.
  if [[ -z ${package_lists_updated:-} ]]; then apt_get update || true; fi
  package_lists_updated=1
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so these or their equivalents must be installed already: $*" >&2
    return
  fi
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  if ((${#missing[@]} == 0)); then return; fi
  echo "Installing the missing packages: ${missing[*]}" >&2
  update_package_lists
  apt_get install --no-install-recommends "${missing[@]}"
}

# The arguments have @ for LLVM's version: the newest that is installed, or else the newest on offer.
install_llvm() {
  command -v apt-get >/dev/null || return 0
  local version versions=(22 21 20)
  for version in "${versions[@]}"; do
    if is_installed "clang-$version"; then install_packages "${@//@/$version}"; return; fi
  done
  update_package_lists
  for version in "${versions[@]}"; do
    if apt-get --simulate install "clang-$version" &>/dev/null; then install_packages "${@//@/$version}"; return; fi
  done
  echo "This distribution has no clang 20 or later; the AMD targets need one, such as ROCm's." >&2
}
