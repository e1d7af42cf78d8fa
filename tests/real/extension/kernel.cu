#include <c10/util/complex.h>

#include <cub/warp/warp_reduce.cuh>

__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

void double_all(float* values, cudaStream_t stream) { twice<<<1, 32, 0, stream>>>(values); }
