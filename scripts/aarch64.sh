# shellcheck shell=bash
# Gets what a build for aarch64 needs on an x86-64 Debian. Source it after common.sh.

export GPUWHY_ARM_ROOT=${build:?}/arm64

# Unpacks Debian's packages of one architecture into $GPUWHY_ARM_ROOT, and installs none.
unpack_packages() {
  local state=$GPUWHY_ARM_ROOT/apt-$1 file
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state"
    -o "Dir::Cache=$state" -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  shift
  mkdir -p "$state/lists/partial"
  # A source that lacks this architecture is no obstacle, and a missing package stops the download.
  "${apt[@]}" update || true
  (cd "$state" && "${apt[@]}" download "$@")
  for file in "$state"/*.deb; do dpkg-deb --extract "$file" "$GPUWHY_ARM_ROOT"; done
  rm -r "$state"
}

get_aarch64_dependencies() {
  apt_install g++-aarch64-linux-gnu || true
  if ! have aarch64-linux-gnu-g++ || ! have apt-get || [ "$(uname -m)" != x86_64 ]; then
    echo "The build for aarch64 needs Debian on x86-64, with g++-aarch64-linux-gnu." >&2
    exit 2
  fi
  [ -x "$GPUWHY_ARM_ROOT/usr/bin/qemu-aarch64-static" ] && return
  unpack_packages arm64 libre2-dev libyaml-cpp-dev zlib1g-dev libgtest-dev libgmock-dev \
    libc6 libc-bin libgcc-s1 libstdc++6
  # A dynamic emulator would itself obey the LD_PRELOAD and LD_DEBUG that are meant for its guest.
  unpack_packages amd64 qemu-user-static
}
