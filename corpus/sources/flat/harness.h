// CHECKS lists functions `int f(int i, int *data)`. The kernel k runs each for 8 work items, which
// have 8 numbers of their own in `data`. With -DHOST, main does the same and prints the results.
#ifdef __cplusplus
#define KERNEL extern "C"
#define BUILTIN
#else
#define KERNEL
#define BUILTIN __attribute__((overloadable))
#endif
#define CALLED static __attribute__((noinline))

#ifdef HOST
#include <stdio.h>
#define GLOBAL
#define CONSTANT
#define LOCAL
static int item;
#define get_global_id(dimension) item
#else
#define GLOBAL __attribute__((address_space(1)))
#define CONSTANT __attribute__((address_space(2)))
#define LOCAL __attribute__((address_space(3)))
BUILTIN __attribute__((const)) __SIZE_TYPE__ get_global_id(unsigned);
#endif

#define RUN(check) out[8 * n++ + i] = check(i, data + 8 * i);
#define K                                  \
  KERNEL void k(int *out, int *data) {     \
    int i = get_global_id(0), n = 0;       \
    CHECKS                                 \
  }

#ifdef HOST
#define MAIN                                                  \
  K int main(void) {                                          \
    static int out[256], data[64];                            \
    for (int n = 0; n < 64; n++) data[n] = n * n % 23;        \
    for (item = 0; item < 8; item++) k(out, data);            \
    for (int n = 0; n < 256; n++) printf("%d\n", out[n]);     \
    for (int n = 0; n < 64; n++) printf("%d\n", data[n]);     \
  }
#else
#define MAIN K
#endif
