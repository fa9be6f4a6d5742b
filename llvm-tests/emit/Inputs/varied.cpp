// Virtual calls and thunks, exceptions, comdats, guards, thread-local objects and the standard library.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {
struct Named {
  virtual ~Named() = default;
  virtual std::string name() const = 0;
};
struct Counted {
  virtual ~Counted() { std::printf("gone after %d\n", count); }
  virtual int next() { return ++count; }
  int count = 0;
};
} // namespace

template <int N> struct Item : Named, virtual Counted {
  std::string name() const override { return "item " + std::to_string(N); }
  int next() override {
    if (count > N)
      throw std::out_of_range(name());
    return count += 2;
  }
};

inline std::map<std::string, int> &seen() {
  static std::map<std::string, int> names;
  return names;
}
thread_local std::vector<double> samples = {3.5, 1.25};
template <int N> inline const std::string label = "label " + std::to_string(N);

template <int N> void exercise() {
  std::shared_ptr<Counted> item = std::make_shared<Item<N>>();
  std::function<void()> step = [&] { samples.push_back(item->next() / 3.0); };
  try {
    for (;;)
      step();
  } catch (const std::exception &error) {
    seen()[error.what() + label<N> + dynamic_cast<Named &>(*item).name()] += N;
  }
  if constexpr (N > 0)
    exercise<N - 1>();
}

int main() {
  exercise<5>();
  std::sort(samples.begin(), samples.end());
  for (auto &[name, count] : seen())
    std::printf("%s %d %g\n", name.c_str(), count, samples[count]);
}
