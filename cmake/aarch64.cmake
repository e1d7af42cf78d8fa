# A toolchain file for Debian's cross compiler. scripts/aarch64.sh supplies the rest.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR $ENV{GPUWHY_ARM_ROOT}/usr/bin/qemu-aarch64-static)
list(APPEND CMAKE_PREFIX_PATH $ENV{GPUWHY_ARM_ROOT}/usr)
