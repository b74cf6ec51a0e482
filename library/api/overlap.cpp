#include "library/api/overlap.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "library/support/error.hpp"

namespace gemmlt {
namespace {

using Wide = __int128;
using Repeat = Region::Repeat;

Wide reachOf(const Repeat& repeat) { return Wide{repeat.count - 1} * repeat.stride; }

// Whether some sum of one multiple of each stride, below its count, is in [low, high]. The strides ascend.
bool reaches(std::span<const Repeat> repeats, Wide low, Wide high) {
  if (high < 0) return false;
  if (low <= 0) return true;
  if (repeats.empty()) return false;
  const auto [count, stride] = repeats.back();
  const std::span<const Repeat> rest = repeats.first(repeats.size() - 1);
  Wide slack = 0;
  uint64_t divisor = stride;
  for (const Repeat& repeat : rest) {
    slack += reachOf(repeat);
    divisor = std::gcd(divisor, repeat.stride);
  }
  if (high - high % divisor < low) return false;
  const Wide last = lesser<Wide>(count - 1, high / stride);
  for (Wide step = low <= slack ? 0 : (low - slack + stride - 1) / stride; step <= last; ++step) {
    if (reaches(rest, low - step * stride, high - step * stride)) return true;
  }
  return false;
}

std::string nameOf(const Region& region) {
  if (region.group == Region::kNoGroup) return region.name;
  return fmt::format("{} of group {}", region.name, region.group);
}

std::string rangeOf(const Region& region) {
  const auto runsOf = [](const Repeat& repeat) { return repeat.stride == 0 ? 1 : Wide{repeat.count}; };
  const Wide runs = runsOf(region.columns) * runsOf(region.matrices);
  const bool solid = runs >= (Wide{region.extent} + region.run - 1) / region.run;
  return fmt::format("{} bytes from {:#x} to {:#x}",
                     solid ? fmt::to_string(region.extent) : fmt::format("{} runs of {}", runs, region.run),
                     region.first, region.end() - 1);
}

// Where a region's bytes lie modulo a period. Blocks of rows of one matrix differ in this, and not in range.
struct Phase {
  uint64_t begin;
  uint64_t end;

  static Phase of(const Region& region, uintptr_t origin, uint64_t period) {
    const auto keeps = [&](const Repeat& repeat) { return repeat.count == 1 || repeat.stride == period; };
    if (period == 0 || region.first < origin || !keeps(region.columns) || !keeps(region.matrices))
      return {0, UINT64_MAX};
    const uint64_t begin = (region.first - origin) % period;
    return region.run <= period - begin ? Phase{begin, begin + region.run} : Phase{0, UINT64_MAX};
  }
};

}  // namespace

// Counting the other's runs back from its last makes both regions' strides terms of one sum.
bool shareAByte(const Region& one, const Region& other) {
  if (one.extent == 0 || other.extent == 0) return false;
  const Wide high = Wide{other.first} + other.extent - 1 - one.first;
  Wide low = high - (Wide{one.run} - 1) - (Wide{other.run} - 1);
  std::array all{one.columns, one.matrices, other.columns, other.matrices};
  std::ranges::sort(all, {}, &Repeat::stride);

  // Repeats that leave no gap are merged, so that the usual layouts need no search.
  std::array<Repeat, 4> repeats{};
  size_t count = 0;
  for (const Repeat& next : all) {
    if (reachOf(next) == 0) continue;
    if (next.stride <= high - low + 1) {
      low -= reachOf(next);
    } else if (Repeat* previous = count == 0 ? nullptr : &repeats[count - 1];
               previous != nullptr && next.stride % previous->stride == 0 &&
               next.stride / previous->stride <= previous->count) {
      previous->count += (next.count - 1) * (next.stride / previous->stride);
    } else {
      repeats[count++] = next;
    }
  }
  return reaches(std::span(repeats).first(count), low, high);
}

void failForOverlap(const Region& written, const Region& other) {
  fail(kInvalid, "{} is {}, but must not overlap {}, which is {}", nameOf(written), rangeOf(written),
       nameOf(other), rangeOf(other));
}

void refuseOverlapsAmongMany(std::span<Region> written, std::span<const Region> read) {
  if (written.empty()) return;
  const auto place = [](const Region& region) { return std::pair(region.first, region.group); };
  if (!std::ranges::is_sorted(written, {}, place)) std::ranges::sort(written, {}, place);
  const Region& widest =
      *std::ranges::max_element(written, {}, [](const Region& r) { return r.columns.count; });
  const auto phaseOf = [&](const Region& region) {
    return Phase::of(region, widest.first % greater<uint64_t>(widest.columns.stride, 1),
                     widest.columns.stride);
  };

  struct Seen {
    uintptr_t furthest;  // The largest end of this region and those before it.
    Phase phase;
  };
  std::vector<Seen> seen;
  seen.reserve(written.size());
  const auto checkAgainstFirst = [&](size_t count, const Region& region, Phase phase) {
    for (size_t next = count; next > 0 && seen[next - 1].furthest > region.first; --next) {
      const Phase& own = seen[next - 1].phase;
      if (own.begin < phase.end && phase.begin < own.end) refuseOverlap(written[next - 1], region);
    }
  };
  for (const Region& region : written) {
    const Phase phase = phaseOf(region);
    checkAgainstFirst(seen.size(), region, phase);
    seen.push_back({greater(region.end(), seen.empty() ? 0 : seen.back().furthest), phase});
  }
  for (const Region& region : read) {
    const size_t before =
        std::ranges::lower_bound(written, region.end(), {}, &Region::first) - written.begin();
    if (before != 0 && seen[before - 1].furthest > region.first)
      checkAgainstFirst(before, region, phaseOf(region));
  }
}

}  // namespace gemmlt
