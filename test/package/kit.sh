# shellcheck shell=bash
# What the tests of this folder share. Each takes the build's directory as its first argument.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=deploy/demo.sh
source "$here/../../deploy/demo.sh"
build=$(realpath "${1:?"usage: $0 BUILD_DIR"}")
patience=60
unset ROTA_ADDRESS ROTA_CREDENTIAL

skip() {
  echo "skipped: $*"
  exit 77
}

need() {
  local program
  for program in "$@"; do
    if ! command -v "$program" >/dev/null; then
      [[ -z ${CI:-} ]] || fail "$program is not installed"
      skip "$program is not installed"
    fi
  done
}

# contains WHAT TEXT PART
contains() {
  [[ $2 == *"$3"* ]] || fail "$1 should have \"$3\", and is: $2"
}

install_into() {
  cmake --install "$build" --prefix "$1" >/dev/null
}

# Enters a new directory, with the build installed in ./prefix and on the PATH.
enter_installation() {
  enter_scratch
  install_into "$scratch/prefix"
  PATH=$scratch/prefix/bin:$PATH
}

# Enters a new directory, with a clean Debian 12 in ./root that has an account "ada".
enter_debian() {
  ((EUID == 0)) || skip "a Debian root needs root"
  need debootstrap unshare
  "$here/debian-root" "$repository/build/debian-12"
  enter_scratch
  cp -a "$repository/build/debian-12" root
  cp /etc/resolv.conf /etc/hosts root/etc
  cp -R "$here/guest" root/opt/test
  cp "$repository/deploy/demo.sh" root/opt/test
  chmod -R a+rX root/opt/test
  in_root useradd --create-home --shell /bin/bash ada
  in_root apt-get -qq update
}

# Runs a command there. Its mounts and processes end with it, and it sees no cgroup.
in_root() {
  unshare --pid --fork --kill-child --mount-proc --root "$scratch/root" env -i HOME=/root \
    PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

apt_install() {
  in_root apt-get -qq --yes install "$@" >apt.log 2>&1 || { cat apt.log >&2 && fail "apt failed"; }
}

# Leaves the packages in /opt/debs of the root.
build_packages() {
  need dh dpkg-buildpackage
  "$repository/deploy/build-deb" "$build" "$scratch/root/opt/debs" >/dev/null
  mv root/opt/debs/rota_*.deb root/opt/debs/rota.deb
  mv root/opt/debs/librota-dev_*.deb root/opt/debs/librota-dev.deb
}

expect_no_compiler() {
  expect "the compilers in the root" "" "$(in_root sh -c 'command -v cc c++ gcc g++ cmake || true')"
}
