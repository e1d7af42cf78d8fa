// An LD_AUDIT library that answers the few runtime calls which need a real GPU. The real loader
// still finds and maps the real libcudart, cuDNN and cuBLAS, so the process's map stays the truth.
// It links no libc: a second libc would use up the static TLS that the frameworks need.
#include <cstdint>
#include <initializer_list>

#include <link.h>

namespace {

bool same(const char* left, const char* right) {
  for (; *left != '\0' && *left == *right; ++left, ++right) {
  }
  return *left == *right;
}

int succeed() { return 0; }

int answer_zero(int* value) {
  *value = 0;
  return 0;
}

// The real call never returns without a real driver.
int answer_cupti_version(int* value) {
  *value = 130000;
  return 0;
}

int answer_one(int* value) {
  *value = 1;
  return 0;
}

int answer_handle(void** handle) {
  static int the_handle = 0;
  *handle = &the_handle;
  return 0;
}

bool among(const char* name, std::initializer_list<const char*> names) {
  bool found = false;
  for (const char* candidate : names) {
    found = found || same(name, candidate);
  }
  return found;
}

}  // namespace

extern "C" {

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(link_map* /*map*/, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  return LA_FLG_BINDTO | LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*from*/,
                       uintptr_t* /*to*/, unsigned* flags, const char* name) {
  if (among(name, {"cudaPeekAtLastError", "cudaGetLastError", "cudaSetDevice", "cudaFree",
                   "cudaDeviceSynchronize", "cudnnDestroy", "cudnnSetStream", "cublasDestroy_v2",
                   "cublasLtDestroy"})) {
    return reinterpret_cast<uintptr_t>(&succeed);
  }
  if (among(name, {"cudnnCreate", "cublasCreate_v2", "cublasLtCreate"})) {
    return reinterpret_cast<uintptr_t>(&answer_handle);
  }
  if (same(name, "cudaGetDevice")) {
    return reinterpret_cast<uintptr_t>(&answer_zero);
  }

  if (same(name, "cuptiGetVersion")) {
    return reinterpret_cast<uintptr_t>(&answer_cupti_version);
  }
  // JAX's stubs use dlsym. torch makes the real call, and so really opens the driver.
  if (same(name, "cudaGetDeviceCount") && (*flags & LA_SYMB_DLSYM) != 0) {
    return reinterpret_cast<uintptr_t>(&answer_one);
  }
  return symbol->st_value;
}
}
