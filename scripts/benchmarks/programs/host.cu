// Ordinary host C++ from the standard library, instantiated for many record types, and three kernels.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

__global__ void fill(float *x, float value) { x[threadIdx.x] = value; }
__global__ void scale(float *x, float by) { x[threadIdx.x] *= by; }
__global__ void add(float *x, const float *y) { x[threadIdx.x] += y[threadIdx.x]; }

template <int N> struct Record {
  std::string name;
  long values[N % 5 + 1];
  bool operator<(const Record &other) const { return std::tie(values[0], name) < std::tie(other.values[0], other.name); }
};

template <int N> std::string report(const std::string &text) {
  std::vector<Record<N>> records;
  std::istringstream input(text);
  for (Record<N> record{}; input >> record.name >> record.values[0];)
    records.push_back(record);
  if (records.empty())
    throw std::invalid_argument("no records for report " + std::to_string(N));
  std::partial_sort(records.begin(), records.begin() + records.size() / 2, records.end());

  std::map<std::string, std::deque<Record<N>>> by_name;
  std::unordered_map<long, std::shared_ptr<Record<N>>> by_value;
  for (const auto &record : records) {
    by_name[record.name].push_front(record);
    by_value[record.values[0] % (N + 7)] = std::make_shared<Record<N>>(record);
  }
  std::ostringstream output;
  for (auto &[name, group] : by_name) {
    std::sort(group.begin(), group.end());
    output << name << ' ' << group.size() << ' ' << by_value.count(group.back().values[0]) << '\n';
  }
  return output.str();
}

template <int... N> auto reports(std::integer_sequence<int, N...>) {
  return std::vector<std::function<std::string(const std::string &)>>{report<N>...};
}

int main(int count, char **) {
  std::string text;
  for (int line = 0; line < 20000; ++line)
    text += "n" + std::to_string(line * 7919 % 1009) + " " + std::to_string(line * 31 % 4001) + "\n";
  size_t digest = 0;
  for (const auto &report : reports(std::make_integer_sequence<int, 24>()))
    digest = digest * 31 + std::hash<std::string>()(std::regex_replace(report(text), std::regex("n([0-9]+)"), "$1"));
  printf("%zx\n", digest);
  if (count > 1) {
    fill<<<1, 1>>>(nullptr, 1);
    scale<<<1, 1>>>(nullptr, 2);
    add<<<1, 1>>>(nullptr, nullptr);
  }
}
