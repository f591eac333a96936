// What plain C does with pointers.
#include "harness.h"

static const int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
static int counts[8] = {1, 2, 3, 4, 5, 6, 7, 8};
struct big { int a[6]; char c; long long l; };
struct node { struct node *next; int value; };

CALLED void add(int *p, int v) { *p += v; }
CALLED int any_memory(int i, int *data) {
  int own = 3;
  add(&own, i), add(data, own), add(&counts[i], 2);
  return own + data[0] + counts[i];
}

CALLED int choice(int i, int *data) {
  int own[2] = {i, 40};
  const int *p = i & 1 ? own : i & 2 ? primes : data;
  return p[1];
}

CALLED int walk(int i, int *data) {
  int own[4] = {i, 1, 2, 3}, sum = 0;
  int *start = i & 1 ? own : data, *p = start;
  while (p != start + (i & 3) + 1) sum += *p++;
  return sum * 10 + (int)(p - start);
}

CALLED int spoil(struct big b, int i) { b.a[i % 6] += 100; return b.a[1] + b.c + (int)b.l; }
CALLED struct big make(int i) { struct big b = {{1, 2, 3, 4, 5, 6}, 7, 8}; b.a[i % 6] = i; return b; }
static struct big bigs[2] = {{{9, 8, 7, 6, 5, 4}, 3, 2}, {{1, 1, 2, 3, 5, 8}, 13, 21}};
CALLED int by_value(int i, int *data) {
  struct big b = make(i);
  return spoil(b, i) + spoil(b, 1) * 3 + b.a[1] + spoil(bigs[i & 1], i) + bigs[0].a[1];
}

CALLED int copies(int i, int *data) {
  int own[8];
  __builtin_memset(own, 0, sizeof own);
  __builtin_memcpy(own + 1, primes + (i & 3), 4 * sizeof(int));
  __builtin_memcpy(data + 4, own + (i & 1), 3 * sizeof(int));
  return own[i] + data[5];
}

CALLED int total(const struct node *n) { int s = 0; for (; n; n = n->next) s = s * 3 + n->value; return s; }
CALLED int list(int i, int *data) {
  struct node c = {0, data[1]}, b = {&c, i}, a = {i & 1 ? &b : &c, 5};
  return total(&a);
}

static const struct node last = {0, 4}, first = {(struct node *)&last, 6};
static const int evens[4] = {0, 2, 4, 6}, *const tables[2] = {primes, evens};
CALLED int initialisers(int i, int *data) { return total(i & 1 ? &first : &last) + tables[i & 1][2]; }

// These two are not among the checks: pocl gets them wrong, also from OpenCL C.
static struct node tail = {0, 4}, head = {&tail, 6};
CALLED int mutable_addresses(int i, int *data) { return total(i & 1 ? &head : &tail); }
static const int *const rows[4] = {primes + 4, &primes[7], &bigs[1].a[5], primes + 8};
CALLED int inner_addresses(int i, int *data) { return rows[i & 3][-1]; }

CALLED int length(const char *s) { int n = 0; while (s[n]) n++; return n; }
CALLED int strings(int i, int *data) { return length(i & 1 ? "flat" : "generic") + "abcdefgh"[i]; }

static const char *const words[] = {"a", "bcd", "ef"};
CALLED int string_table(int i, int *data) { return length(words[i % 3]); }

CALLED int *find(int *p, int v) { for (int n = 0; n < 4; n++) if (p[n] == v) return p + n; return 0; }
CALLED int nulls(int i, int *data) {
  int own[4] = {1, 3, 5, 7};
  int *p = find(own, i), *q = find(data, 4);
  return (p ? *p + 10 : -1) + (q == 0) * 100 + (p == &own[1]) * 1000;
}

CALLED void point(int **p, int *to) { *p = to; }
CALLED int indirect(int i, int *data) {
  int own = i, *table[3];
  point(&table[0], &own), point(&table[1], data + 2), point(&table[2], &counts[i]);
  *table[i % 3] += 7;
  return own + data[2] + counts[i];
}

CALLED int integers(int i, int *data) {
  int own[4] = {5, 6, 7, 8};
  __UINTPTR_TYPE__ address = (__UINTPTR_TYPE__)(i & 1 ? own : data) + 4 * (i & 3);
  return *(int *)address;
}

static const CONSTANT int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
CALLED int second(const int *p) { return p[1]; }
CALLED int named_spaces(int i, int *data) {
  GLOBAL int *global = (GLOBAL int *)data;
  return second((const int *)squares + (i & 3)) + ((const CONSTANT int *)global)[3] + squares[i];
}

CALLED int atomics(int i, int *data) {
#if defined HOST || __clang_major__ >= 19
  int expected = data[6];
  __atomic_fetch_add(data + 7, i, __ATOMIC_RELAXED);
  __atomic_compare_exchange_n(data + 6, &expected, 77, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#else  // An older clang calls a library.
  data[7] += i, data[6] = 77;
#endif
  return data[7] + data[6];
}

#ifdef HOST
static float fract(float x, float *whole) { *whole = (int)x; return x - *whole; }
#else
BUILTIN float fract(float, float *);
#endif
CALLED int builtin(int i, int *data) {
  float whole, part = fract(i * 1.25f, &whole);
  return (int)(part * 100 + whole * 1000);
}

__attribute__((used)) static int kept = 9;

#ifndef CHECKS
#define CHECKS                                                                                  \
  RUN(any_memory) RUN(choice) RUN(walk) RUN(by_value) RUN(copies) RUN(list) RUN(initialisers)   \
  RUN(strings) RUN(string_table) RUN(nulls) RUN(indirect) RUN(integers) RUN(named_spaces)       \
  RUN(atomics) RUN(builtin)
#endif
MAIN
