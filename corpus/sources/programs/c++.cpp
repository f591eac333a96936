// Exceptions, virtual bases, threads and the standard library. It prints what each gives.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <typeinfo>
#include <unordered_map>
#include <variant>
#include <vector>

struct Shape {
  virtual ~Shape() { std::cout << "~Shape\n"; }
  virtual double area() const = 0;
};
struct Named : virtual Shape { std::string name = "a name too long for the string itself"; };
struct Sized : virtual Shape { double size = 2.5; };
struct Square : Named, Sized {
  double area() const override { return size * size; }
};

struct Failure : std::runtime_error {
  int code;
  explicit Failure(int code) : std::runtime_error("failure " + std::to_string(code)), code(code) {}
};
struct Guard {
  int depth;
  ~Guard() { std::cout << "unwinding " << depth << ' ' << std::uncaught_exceptions() << '\n'; }
};

[[gnu::noinline]] int descend(int depth, int kind) {
  Guard guard{depth};
  if (depth) return descend(depth - 1, kind) + 1;
  switch (kind) {
  case 0: throw Failure(7);
  case 1: throw 42;
  case 2: return std::vector<int>(3).at(5);
  case 3: return std::get<int>(std::variant<int, std::string>("text"));
  case 4: return std::optional<int>().value();
  case 5:
    try { return std::stoi("none"); } catch (...) { std::throw_with_nested(Failure(8)); }
  }
  return kind;
}

[[gnu::noinline]] std::string format(const char *pattern, ...) {
  char buffer[200];
  va_list list, copy;
  va_start(list, pattern);
  va_copy(copy, list);
  std::vsnprintf(buffer, sizeof buffer, pattern, copy);
  va_end(copy);
  va_end(list);
  return buffer;
}

[[gnu::noinline]] int compare(long a, long b) { return (a > b) - (a < b); }

struct Key {
  int number;
  std::string text;
  auto operator<=>(const Key &) const = default;
};

thread_local int visits = 5;
struct { int first; long rest[4]; } table = {1, {2, 3, 4, 5}};
long *inside = &table.rest[2];

int main(int count, char **) {
  for (int kind = 0; kind < 7; kind++) {
    try {
      std::cout << descend(2, kind) << '\n';
    } catch (const Failure &failure) {
      std::cout << failure.what() << ' ' << failure.code << '\n';
      try { std::rethrow_if_nested(failure); } catch (const std::logic_error &inner) {
        std::cout << "inside: " << inner.what() << '\n';
      }
    } catch (const std::exception &error) {
      std::cout << typeid(error).name() << '\n';
    } catch (int number) {
      std::cout << "int " << number << '\n';
    }
  }

  std::shared_ptr<Shape> shape = std::make_shared<Square>();
  std::cout << shape->area() << ' ' << dynamic_cast<Named &>(*shape).name << ' ' << *inside << '\n';

  std::mt19937_64 random(count);
  std::vector<long> numbers(1000);
  std::generate(numbers.begin(), numbers.end(), [&] { return long(random() % 2001) - 1000; });
  std::stable_sort(numbers.begin(), numbers.end(), [](long a, long b) { return compare(a, b) > 0; });
  std::reverse(numbers.begin(), numbers.begin() + 500);
  std::map<Key, int> ordered;
  std::unordered_map<std::string, long> hashed;
  for (long number : numbers) {
    ordered[{int(number % 3), std::to_string(number % 4)}] += std::popcount((unsigned long)number);
    hashed[std::to_string(number / 100)] += std::rotl((unsigned)number, 5);
  }
  std::ostringstream text;
  for (auto &[key, value] : ordered) text << key.number << key.text << '=' << value << ' ';
  std::cout << text.str() << hashed.at("3") << ' '
            << std::inner_product(numbers.begin(), numbers.end(), numbers.rbegin(), 0L) << '\n';

  std::function<double(double)> mix = [count](double x) {
    int exponent;
    double whole, fraction = std::frexp(x, &exponent);
    return std::ldexp(fraction, count) + exponent + std::modf(x, &whole) + std::tan(x) + std::fmin(x, 1);
  };
  unsigned __int128 wide = (unsigned __int128)random() * random();
  std::cout << format("%.9f %d %lu %s\n", mix(count + 0.3), std::isnan(mix(count)),
                      (unsigned long)(wide >> 70), "end");

  std::atomic<long> total = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < 3; i++)
    threads.emplace_back([&, i] { for (int j = 0; j < 1000; j++) total += i + visits++; });
  for (auto &thread : threads) thread.join();
  std::cout << total << ' ' << visits << '\n';
}
