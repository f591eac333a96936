// Virtual functions, a stored function pointer, a lambda and a static local, as device code.
#define D __attribute__((device))
struct B {
  D virtual int f(int *p) { return *p; }
};
struct C : B {
  D int f(int *p) override { return 2 * *p; }
};
template <class T> D T g(T *p, T &r) {
  static T z;
  return [&](T *q) { return *q + r + z; }(p);
}
D int (*stored)(int *, int &) = g<int>;
__attribute__((global)) void k(int *p) {
  C c;
  B *b = &c;
  int x = 1;
  *p = b->f(p) + stored(p, x);
}
