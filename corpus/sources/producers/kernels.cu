// Device code that needs neither CUDA's headers nor its libraries.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

typedef float float4 __attribute__((ext_vector_type(4)));
struct Settings { float scale; int steps[5]; };
struct Range { float low, high; };
extern "C" __device__ int printf(const char *, ...);
extern "C" int cudaConfigureCall(int, int, unsigned long = 0, void * = 0);
extern "C" unsigned __cudaPushCallConfiguration(int, int, unsigned long = 0, void * = 0);

__constant__ float weights[4] = {0.5f, 0.25f, 0.125f, 0.125f};
__device__ int finished;
extern __shared__ float spare[];

struct Step {
  __device__ virtual float apply(float x) const { return -x; }
};

__device__ __attribute__((noinline)) Range widen(Range range, float x) {
  return {__builtin_fminf(range.low, x), __builtin_fmaxf(range.high, x)};
}

__device__ unsigned lane() {
  unsigned id;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

template <int Size> __global__ void __launch_bounds__(Size, 2) reduce(const float4 *in, float *out) {
  __shared__ float partial[Size];
  int thread = __nvvm_read_ptx_sreg_tid_x();
  float4 value = in[thread + Size * __nvvm_read_ptx_sreg_ctaid_x()];
  value = value.wzyx * value;
  partial[thread] = value[thread & 3] * weights[lane() & 3];
  for (int stride = Size / 2; stride; stride >>= 1) {
    __syncthreads();
    if (thread < stride) partial[thread] += partial[thread + stride];
  }
  __nvvm_atom_add_gen_f(out, __nvvm_shfl_sync_down_f32(~0u, partial[0], 1, 31));
  __nvvm_atom_cas_gen_i(&finished, thread, __nvvm_atom_max_gen_i(&finished, thread));
}
template __global__ void reduce<128>(const float4 *, float *);

extern "C" __global__ void transform(Settings settings, const float *__restrict__ in, Range *out) {
  Step negate;
  const Step *volatile step = &negate;
  for (int kind : settings.steps) {
    switch (kind) {
    case 0: *out = widen(*out, __nvvm_ldg_f(in) * settings.scale); break;
    case 1: spare[kind] = step->apply(out->low); break;
    case 7: printf("%d %f\n", kind, (double)out->high); break;
    default: __nvvm_membar_gl();
    }
  }
}
