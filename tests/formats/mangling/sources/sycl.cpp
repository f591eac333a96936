// Device code for SYCL and for HIP. The tests define DEVICE.
#define PRIVATE __attribute__((opencl_private))
#define GLOBAL __attribute__((opencl_global))
#define CONSTANT __attribute__((address_space(2)))

namespace sycl {
template <class T> struct ptr {
  T *raw;
  DEVICE T &operator*() const { return *raw; }
};
template <class T> DEVICE void fill(ptr<T> to, const T &value) { *to = value; }
DEVICE void both(ptr<int> a, ptr<PRIVATE int> b) { fill(a, 1), *b = 2; }
} // namespace sycl

struct Counter {
  int n[9];
  DEVICE void add(PRIVATE int *, int *);
  DEVICE void reset();
};
DEVICE void Counter::add(PRIVATE int *, int *) {}
DEVICE void Counter::reset() {}
DEVICE void one(int *) {}
DEVICE void two(int *, int *) {}
DEVICE void own(PRIVATE int *) {}
DEVICE void mixed(PRIVATE int *, PRIVATE int *, int *, GLOBAL int *, CONSTANT int *) {}
DEVICE void copied(Counter, Counter &, Counter &) {}
DEVICE void callback(void (*)(float)) {}
