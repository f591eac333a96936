// Kernels as users write them. The tests know the parameters and bounds of each.
#include "cuda.h"

constexpr unsigned everyone = ~0u;
struct Particle { double mass; float position[3]; char kind; };
struct __attribute__((aligned(32))) Wide { short lanes[16]; };
struct Flags { unsigned low : 3, middle : 20; };
template <class T> struct Pair { T first, second; };

__constant__ float weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
__device__ unsigned tickets;
__device__ const char *names[] = {"even", "odd"};
extern __shared__ unsigned bins[];

template <class T, int Tile>
__global__ void __launch_bounds__(Tile * Tile, 2) multiply(const T *__restrict__ a, const T *__restrict__ b, T *c, int n) {
  __shared__ T left[Tile][Tile], right[Tile][Tile + 1];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  T sum = 0;
  for (int start = 0; start < n; start += Tile) {
    left[y][x] = row < n ? a[row * n + start + x] : 0;
    right[y][x] = column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Tile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = -sum;
}
template __global__ void multiply<float, 16>(const float *, const float *, float *, int);
template __global__ void multiply<long, 8>(const long *, const long *, long *, int);

template <class Operation> __device__ float across(float value, Operation operation) {
  for (int step = 16; step; step /= 2)
    value = operation(value, __nvvm_shfl_sync_bfly_f32(everyone, value, step, 31));
  return value;
}

extern "C" __global__ void __launch_bounds__(32) softmax(const float *in, float *out) {
  float x = __nvvm_ldg_f(in + threadIdx.x);
  float top = across(x, [](float a, float b) { return __builtin_fmaxf(a, b); });
  float power = __nv_expf(x - top);
  out[threadIdx.x] = power / across(power, [](float a, float b) { return a + b; });
}

extern "C" __global__ void warps(int *p, long long key) {
  int mine = p[threadIdx.x];
  unsigned voters = __nvvm_vote_ballot_sync(everyone, mine > 0);
  __nvvm_bar_warp_sync(everyone);
  p[0] = __builtin_popcount(voters) + __builtin_clz(voters | 1) + __builtin_bitreverse32(voters);
  p[1] = __nvvm_redux_sync_add(mine, everyone) + __nvvm_vote_all_sync(everyone, mine & 1);
  p[2] = __nvvm_match_any_sync_i32(everyone, mine) + __nvvm_match_any_sync_i64(everyone, key);
  p[3] = __nvvm_bar0_popc(mine) + __nvvm_bar0_or(mine) + __nvvm_read_ptx_sreg_lanemask_lt();
  __nvvm_barrier_sync_cnt(1, 64);
}

extern "C" __global__ void histogram(const unsigned char *data, unsigned long size, unsigned *counts, double *total) {
  for (unsigned long at = threadIdx.x; at < size; at += blockDim.x * gridDim.x)
    __nvvm_atom_add_gen_i((int *)&bins[data[at]], 1);
  __syncthreads();
  __nvvm_atom_max_gen_ui(&counts[threadIdx.x], bins[threadIdx.x]);
  __nvvm_atom_add_gen_d(total, bins[threadIdx.x]);
  __nvvm_atom_add_gen_f((float *)counts, 0.5f);
  __nvvm_atom_cta_add_gen_i((int *)counts, 2);
  __nvvm_membar_gl();
  if (__nvvm_atom_inc_gen_ui(&tickets, gridDim.x) == gridDim.x - 1)
    __nvvm_atom_cas_gen_ll((long long *)total, 0, __nvvm_atom_xchg_gen_ll((long long *)total, 1));
}

extern "C" __global__ void handoff(int *flag, int *value, unsigned char *small) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
  __atomic_fetch_add(value, 1, __ATOMIC_ACQ_REL);
  __atomic_fetch_or(small, 4, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(flag, 2, __ATOMIC_RELEASE);
}

__device__ __noinline__ Pair<double> moved(Particle particle, double time) {
  return {particle.mass * time, particle.position[particle.kind & 1] + __nv_erf(time)};
}

extern "C" __global__ void structs(Particle particle, char scale, Wide wide, Flags flags, Particle *out) {
  Particle copies[4] = {};
  copies[flags.low & 3] = particle;
  Pair<double> pair = moved(copies[scale & 3], wide.lanes[flags.middle & 15]);
  particle.mass = pair.first - pair.second;
  *out = particle;
}

extern "C" __global__ void math(float *x, double *y, int *n, __int128 *big) {
  float sine, cosine;
  __nv_sincosf(x[0], &sine, &cosine);
  x[1] = __nv_frexpf(sine * cosine, n) + __builtin_sqrtf(__builtin_fabsf(x[2]));
  x[3] = __builtin_sinf(x[3]) + __builtin_powf(x[4], x[5]) + __builtin_roundf(x[6]);
  y[0] = __builtin_fma(y[1], __builtin_floor(y[2]), __builtin_copysign(y[3], __builtin_log(y[4])));
  n[1] = __builtin_abs(n[2]) + (n[3] < n[4] ? n[3] : n[4]) + __builtin_isnan(x[7]) + __builtin_isinf(y[5]);
  n[5] = __builtin_mul_overflow(n[6], n[7], &n[8]) + __builtin_rotateleft32(n[9], n[10]);
  big[0] = big[1] * big[2] >> 7;
}

struct Shape { __device__ virtual float area() const { return 0; } };
struct Square : Shape {
  float side;
  __device__ Square(float side) : side(side) {}
  __device__ float area() const override { return side * side; }
};

extern "C" __global__ void report(int n) {
  Square square(n);
  const Shape *volatile shape = &square;
  char *text = (char *)malloc(n);
  if (!text) __assertfail("text", "kernels.cu", __LINE__, "report", 1);
  __builtin_memset(text, '-', n);
  printf("%s %d %f %s\n", names[n & 1], n, shape->area(), text);
  free(text);
}

extern "C" __global__ void blur(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  int x = threadIdx.x, y = blockIdx.x;
  float sum = surf2Dread(surface, 4 * x, y);
  for (int at = 0; at < 9; at++) sum += weights[at / 3][at % 3] * tex2D(texture, x + at % 3, y + at / 3).x;
  surf2Dwrite(surface, 4 * x, y, sum);
}

extern "C" __global__ void pipeline(const float4 *in, float *out) {
  __shared__ float4 stage[32];
  __nvvm_cp_async_ca_shared_global_16((__attribute__((address_space(3))) void *)&stage[threadIdx.x],
                                      (__attribute__((address_space(1))) const void *)&in[threadIdx.x]);
  __nvvm_cp_async_commit_group();
  __nvvm_cp_async_wait_group(0);
  __syncthreads();
  out[threadIdx.x] = stage[31 - threadIdx.x].y;
}
