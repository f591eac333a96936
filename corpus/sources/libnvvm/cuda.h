// What the kernels use of CUDA's headers, so that any clang compiles them without a toolkit.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline __attribute__((always_inline))
#include <__clang_cuda_builtin_vars.h>

struct __attribute__((aligned(16))) float4 { float x, y, z, w; };
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

extern "C" {
int cudaConfigureCall(int, int, unsigned long = 0, void * = 0);
unsigned __cudaPushCallConfiguration(int, int, unsigned long = 0, void * = 0);
__device__ int printf(const char *, ...);
__device__ void *malloc(unsigned long);
__device__ void free(void *);
__device__ void __assertfail(const char *, const char *, unsigned, const char *, unsigned long);
__device__ float __nv_expf(float);
__device__ double __nv_erf(double);
__device__ void __nv_sincosf(float, float *, float *);
__device__ float __nv_frexpf(float, int *);
}

__device__ __forceinline__ float4 tex2D(cudaTextureObject_t texture, float x, float y) {
  float4 v;
  asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
      : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(texture), "f"(x), "f"(y));
  return v;
}

// NVVM's intrinsics, for which clang has no builtins.
__device__ void surf2Dwrite(cudaSurfaceObject_t, int, int, int) asm("llvm.nvvm.sust.b.2d.i32.trap");
__device__ int surf2Dread(cudaSurfaceObject_t, int, int) asm("llvm.nvvm.suld.2d.i32.trap");
