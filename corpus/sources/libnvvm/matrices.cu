// One tile of a product of matrices, on tensor cores.
#include "cuda.h"

extern "C" __global__ void tile(const int *left, const int *right, float *out) {
  int a[8], b[8];
  float sum[8] = {};
  __hmma_m16n16k16_ld_a(a, left, 16, 0);
  __hmma_m16n16k16_ld_b(b, right, 16, 1);
  __hmma_m16n16k16_mma_f32f32(sum, a, b, sum, 1, 0);
  __hmma_m16n16k16_st_c_f32(out, sum, 16, 0);
}
