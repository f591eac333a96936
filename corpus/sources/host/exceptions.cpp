// Exceptions, virtual calls, templates, atomics, labels and much debug info, without any header.
namespace shapes {
enum class Kind : long long { Round = -1, Square = 1LL << 40 };
struct Shape {
  virtual ~Shape() {}
  virtual int area(int scale) const = 0;
  static int count;
  unsigned bits : 3;
};
int Shape::count = 1;
template <class T, int N = 2> struct Box : Shape {
  T sides[N][2];
  int area(int scale) const override { return scale * sides[0][1]; }
};
} // namespace shapes
using shapes::Box;
using namespace shapes;
struct Guard { ~Guard(); };
int risky(int);
int sum(int n, ...);
thread_local Kind kind = Kind::Round;
int run(Shape *shape, int n, int Shape::*member) {
  Guard guard;
  int sized[n];
  static void *labels[] = {&&odd, &&even};
  try {
    sized[0] = risky(shape->area(n));
  } catch (int code) {
    return code;
  } catch (...) {
    throw;
  }
  auto twice = [&](int x) { return 2 * x + shape->*member; };
  switch (n) {
  case 3: n = sum(2, 1.5, shape); break;
  case 70000: n = __atomic_fetch_add(&Shape::count, n, __ATOMIC_SEQ_CST); break;
  }
  asm volatile("" : "+r"(n));
  goto *labels[n & 1];
odd:
  return twice(sized[0]);
even:
  return __sync_bool_compare_and_swap(&Shape::count, 1, n);
}
Shape *make() { return new Box<short>; }
