// Exceptions, templates, virtual bases, a coroutine and the standard library.
#include <algorithm>
#include <atomic>
#include <coroutine>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
  static inline std::atomic<int> made;
};
struct Named {
  virtual std::string name() const { return "shape"; }
};
template <class T, int Sides> struct Regular final : virtual Shape, Named {
  T side;
  explicit Regular(T side) : side(side) {
    if (side < 0) throw std::invalid_argument(name());
    made++;
  }
  double area() const override { return Sides * side * side / 4.0; }
};

template <class... Sizes> auto shapes(Sizes... sizes) {
  std::vector<std::unique_ptr<Shape>> all;
  (all.push_back(std::make_unique<Regular<Sizes, sizeof...(Sizes)>>(sizes)), ...);
  return all;
}

double largest(int first, float second, double (Shape::*measure)() const) noexcept {
  static const std::string unit = "metres";
  thread_local std::string last;
  try {
    auto all = shapes(first, second);
    auto less = [=](auto &a, auto &b) { return (*a.*measure)() < (*b.*measure)(); };
    auto &found = *std::max_element(all.begin(), all.end(), less);
    if (auto *named = dynamic_cast<Named *>(found.get())) last = named->name();
    return found->area() * unit.size();
  } catch (const std::logic_error &error) {
    return -*error.what();
  } catch (...) {
    throw;
  }
}

struct Counter {
  struct promise_type {
    int value;
    Counter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
};

Counter count(int limit) {
  for (int i = 0; i < limit; i++) co_yield i;
}
