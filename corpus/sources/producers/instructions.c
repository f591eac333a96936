// As many kinds of instruction as C and its GNU extensions can give.
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>

typedef float float4 __attribute__((vector_size(16)));
typedef int int4 __attribute__((vector_size(16)));
struct Pair { long count; double mean; };
struct Large { char name[40]; struct Pair pairs[3]; unsigned flag : 1, level : 5; };
union Bits { float real; unsigned whole; };
enum Colour { RED = -1, GREEN, BLUE = 1000 };

extern int consume(const void *, size_t);
extern int optional(int) __attribute__((weak));
static struct Large table[2] = {{"first", {{1, 0.5}}, 1, 7}};
double *field = &table[1].pairs[2].mean;
const short primes[] = {2, 3, 5, 7, 11};
_Thread_local int calls;
atomic_int counter;
_Atomic float total;

float4 vectors(float4 a, float4 b, int lane) {
  float4 mixed = __builtin_shufflevector(a, b, 0, 5, 2, 7);
  int4 less = a < b;
  mixed[lane & 3] = -b[1];
  return mixed * a + __builtin_convertvector(less >> 1, float4);
}

int atomics(int value, _Atomic(int *) *slot) {
  int expected = atomic_load_explicit(&counter, memory_order_acquire);
  while (!atomic_compare_exchange_weak(&counter, &expected, expected ^ value)) {}
  atomic_thread_fence(memory_order_seq_cst);
  atomic_signal_fence(memory_order_release);
  atomic_store_explicit(&counter, value, memory_order_release);
  total += 1.5f;
  return atomic_fetch_add(&counter, 2) + atomic_fetch_or(&counter, 4) + *atomic_exchange(slot, NULL);
}

double varargs(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  double sum = va_arg(copy, struct Pair).mean;
  while (count--) sum += va_arg(list, double);
  va_end(copy);
  va_end(list);
  return sum;
}

int choose(enum Colour colour, unsigned __int128 wide) {
  switch (colour) {
  case RED: return (int)varargs(2, 1.0, 2.0);
  case GREEN: calls++; break;
  case BLUE: return optional ? optional(3) : primes[wide % 5];
  default: __builtin_unreachable();
  }
  switch (wide) {
  case 1: return consume(table, 1);
  case (unsigned __int128)1 << 100: return 9;
  }
  return wide >> 70;
}

int interpret(const unsigned char *code) {
  static const void *steps[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *steps[*code++];
add:
  value += *code++;
  goto *steps[*code++];
twice:
  value <<= 1;
  goto *steps[*code++];
stop:
  return value;
}

long assembly(long value, int *memory) {
  long first, second;
  __asm__ volatile("" : "=r"(first), "=r"(second), "+m"(*memory) : "0"(value) : "memory");
  __asm__ goto("" : : "r"(first) : : other);
  __asm__ goto("" : "=r"(second) : "r"(value) : : other);
  return second;
other:
  return first / value;
}

struct Pair small(struct Large large, int index) { return large.pairs[index]; }

struct Large large(struct Pair pair, struct Pair (*through)(struct Large, int)) {
  struct Large result = table[0];
  result.pairs[1] = through(result, pair.count);
  result.level += 3;
  return result;
}

int arrays(int rows, int columns, float *restrict out, const float *restrict in) {
  for (int round = 0; round < 2; round++) {
    int grid[rows][columns];
    __builtin_memset(grid, round, sizeof grid);
    consume(grid, sizeof grid);
  }
  for (int i = 0; i < rows; i++) out[i] = in[i] > 0 ? in[i] * 2 : out[i];
  return consume(__builtin_alloca(rows), (char *)out - (char *)in);
}

long double numbers(volatile unsigned *port, float x, _Complex double z, long a, long b) {
  union Bits bits = {.real = x};
  long product;
  if (__builtin_expect(__builtin_mul_overflow(a, b, &product), 0)) __builtin_trap();
  *port = __builtin_popcount(bits.whole) + (unsigned)x / *port + *(char *)(a % b);
  z *= z;
  return (long double)__builtin_fmod(__real__ z, x) / (float)__imag__ z + product + *port;
}

int forward(enum Colour colour, unsigned __int128 wide) {
  __attribute__((musttail)) return choose(colour, wide + 1);
}

int another_name(const unsigned char *) __attribute__((alias("interpret")));
__attribute__((constructor)) static void start(void) { counter = consume("start", 5); }
