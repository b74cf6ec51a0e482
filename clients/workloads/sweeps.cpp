#include "clients/workloads/sweeps.hpp"

#include <bit>

#include "clients/workloads/console.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"

namespace gemmlt::clients {
namespace {

[[noreturn]] void refuseTooMany() { fail(kInvalid, "a sweep is limited to {} problems", limits::kProblems); }

void addRange(std::vector<std::string>& values, std::string_view flag, std::string_view text) {
  constexpr int64_t kMostWithoutSteps = 64;
  const std::optional<Range> range = parseRange(text);
  if (!range || range->first < 0 || !range->rises())
    fail(kInvalid, "{} has '{:.60}', which is not a rising range first..last or first..last..step", flag,
         text);
  const int64_t first = range->first;
  const int64_t last = range->last;
  const int64_t step = range->step.value_or(1);
  if (!range->step && last - first >= kMostWithoutSteps) {
    const auto start = std::ssize(values);
    for (int64_t size = last; size > first; size = roundSizeBelow(size))
      values.push_back(std::to_string(size));
    values.push_back(std::to_string(first));
    return std::reverse(values.begin() + start, values.end());
  }
  if (values.size() + (last - first) / step >= limits::kProblems) refuseTooMany();
  for (int64_t size = first; size <= last; size += step) values.push_back(std::to_string(size));
}

std::vector<std::string> valuesOf(std::string_view flag, std::string_view text) {
  std::vector<std::string> values;
  const auto items = split(text, ',');
  for (const std::string_view item : items) {
    if (item.empty() || (item.size() > 1 && item[0] == '0' && item[1] != '.'))
      fail(kInvalid, "{} is '{:.60}', which is no list; write a number without separators", flag, text);
    if (item.find("..") != item.npos) {
      addRange(values, flag, item);
    } else {
      values.emplace_back(item);
    }
  }
  if (items.size() == 2 && items[0].size() <= 3 && items[1].size() == 3 && parseNumber<int>(items[1]))
    noteOnce(fmt::format("{} {} is a list of two sizes", flag, printable(text)));
  return values;
}

}  // namespace

int64_t roundSizeBelow(int64_t size) {
  const auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(size - 1));
  return power + power / 2 < size ? power + power / 2 : power;
}

std::vector<Fields> sweepsOf(const Fields& flags) {
  std::vector<Fields> sweeps{flags};
  for (const std::string_view key : {"precision", "transA", "transB", "batch_count", "m", "k", "n"}) {
    const auto given = flags.all().find(key);
    if (given == flags.all().end()) continue;
    const auto& [last, all, differs] = given->second;
    const std::string_view flag = findOption(key)->flag();
    if (all.find(',') == all.npos && all.find("..") == all.npos) continue;
    if (differs) fail(kInvalid, "{} is given twice, as '{:.60}', but a sweep must stand alone", flag, all);
    const std::vector<std::string> values = valuesOf(flag, last);
    if (sweeps.size() * values.size() > limits::kProblems) refuseTooMany();
    std::vector<Fields> more;
    for (const Fields& fields : sweeps) {
      for (const std::string& value : values) more.emplace_back(fields).set(key, value);
    }
    sweeps = std::move(more);
  }
  return sweeps;
}

}  // namespace gemmlt::clients
