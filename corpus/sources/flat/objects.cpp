// What plain C++ does with pointers: `this`, references, temporaries, lambdas and templates.
#include "harness.h"

namespace {
template <class T> struct Span {
  T *first, *last;
  T *begin() const { return first; }
  T *end() const { return last; }
};
struct Counter {
  int &total;
  int step;
  __attribute__((noinline)) Counter(int &total, int step) : total(total), step(step) { total += step; }
  __attribute__((noinline)) ~Counter() { total *= 2; }
};
struct Vector {
  int x[5];
  __attribute__((noinline)) Vector operator+(Vector other) const {
    for (int n = 0; n < 5; n++) other.x[n] += x[n];
    return other;
  }
  int &operator[](int n) { return x[n]; }
};
struct Left { int l; };
struct Right { int r; __attribute__((noinline)) int twice() const { return 2 * r; } };
struct Both : Left, Right { int b; };
}

template <class T> CALLED T sum(Span<T> span) { T s = 0; for (T &x : span) s += x; return s; }
CALLED int ranges(int i, int *data) {
  int own[3] = {i, 2, 3};
  return sum(Span<int>{own, own + 3}) * 100 + sum(Span<int>{data, data + i});
}

CALLED int scopes(int i, int *data) {
  int own = i;
  { Counter a(own, 3), b(data[1], own); }
  return own + data[1];
}

static const Vector unit = {{1, 2, 3, 4, 5}};
CALLED int values(int i, int *data) {
  Vector v = unit;
  v[i % 5] = data[2];
  return (v + unit + v)[(i + 1) % 5] + v[1];
}

template <class F> CALLED int twice(F &&f) { return f(1) * 7 + f(2); }
CALLED int lambdas(int i, int *data) {
  int calls = 0;
  int result = twice([&, i](int n) { calls++; return data[n] + i; });
  return result + calls;
}

CALLED const int &larger(const int &a, const int &b) { return a > b ? a : b; }
CALLED void swap(int &a, int &b) { int t = a; a = b, b = t; }
CALLED int references(int i, int *data) {
  static int limits[8] = {4, 4, 4, 4, 9, 9, 1, 1};
  swap(i, data[3]);
  return larger(larger(i, 3), limits[i & 7]);
}

CALLED int right(const Right *p) { return p ? p->twice() : -1; }
CALLED int bases(int i, int *data) {
  Both both;
  both.l = 1, both.r = i, both.b = 3;
  int Both::*member = i & 2 ? &Both::b : &Both::l;
  return right(i & 1 ? &both : nullptr) + both.*member;
}

#ifndef CHECKS
#define CHECKS RUN(ranges) RUN(scopes) RUN(values) RUN(lambdas) RUN(references) RUN(bases)
#endif
MAIN
