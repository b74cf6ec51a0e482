#include "python-free-tools/sim/timing/main_loop.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/common/portable.hpp"
#include "python-free-tools/sim/machine/statistics.hpp"

namespace gemmlt::sim::timing {
namespace {

// On RDNA this is a pair of compute units, which a workgroup spans.
int workgroupsThatFit(const Kernel& kernel) {
  const bool rdna = isRdna(kernel.architecture);
  const int wavesOfSimd = std::min(rdna ? 16 : 8, (rdna ? 1536 : 512) / (kernel.vgprs + kernel.agprs));
  const int byRegisters =
      4 * wavesOfSimd / ceilDiv(static_cast<int>(kernel.threads), lanesOf(kernel.architecture));
  const uint32_t byLds = ldsBytesOf(kernel.architecture) * (rdna ? 2 : 1) / std::max(kernel.ldsBytes, 1U);
  return std::max(1, std::min(byRegisters, static_cast<int>(byLds)));
}

// The first stretch from the loop's header back to it, with that second visit.
std::span<const Executed> firstIteration(std::span<const Executed> trace, const std::vector<uint32_t>& loop) {
  const std::set<uint32_t> body(loop.begin(), loop.end());
  std::optional<size_t> start;
  for (size_t i = 0; i < trace.size(); ++i) {
    if (!body.contains(trace[i].site)) start.reset();
    if (trace[i].site != loop.front()) continue;
    if (start) return trace.subspan(*start, i + 1 - *start);
    start = i;
  }
  return {};
}

// It is empty for a loop that has none.
std::string describeFmas(const Loop& loop) {
  if (std::ranges::none_of(loop.waves.front().operations, &Operation::fmas)) return "";
  const auto [worst, best] = std::ranges::minmax(simulate(loop), {}, &Outcome::fmasPerCycle);
  return compose("; {} f32 FMAs a cycle on each SIMD, modelled; at best {}", std::lround(worst.fmasPerCycle),
                 std::lround(best.fmasPerCycle));
}

}  // namespace

std::optional<Loop> mainLoopOf(const Kernel& kernel) {
  const std::vector<uint32_t> sites = findMainLoop(kernel);
  if (sites.empty()) return std::nullopt;
  std::map<uint32_t, Operation> decoded;
  const auto operationAt = [&](uint32_t site) -> const Operation& {
    if (!decoded.contains(site))
      decoded[site] = Operation::of(kernel.disassemble(4 * site).text, kernel.architecture);
    return decoded[site];
  };

  Loop loop{kernel.architecture, {}, workgroupsThatFit(kernel)};
  std::set<uint64_t> cached;  // An iteration fetches each line once.
  for (const std::vector<Executed>& trace : kernel.trace) {
    const std::span<const Executed> iteration = firstIteration(trace, sites);
    if (iteration.empty()) continue;
    Loop::Path& path = loop.waves.emplace_back();
    for (const Executed& before : std::span(trace.data(), iteration.data())) {
      if (kernel.sites[before.site]->instruction.unit == Unit::wait)
        path.barriersBefore += operationAt(before.site).signalsBarrier;
    }
    for (size_t i = 0; i + 1 < iteration.size(); ++i) {
      const Executed& executed = iteration[i];
      Operation& operation = path.operations.emplace_back(operationAt(executed.site));
      if (iteration[i + 1].site != executed.site + kernel.sites[executed.site]->bytes / 4) operation.jump();
      operation.cycles = std::max(operation.cycles, executed.ldsCycles);
      operation.fetchLines(static_cast<int>(
          std::ranges::count_if(executed.lines, [&](uint64_t line) { return !cached.contains(line); })));
      cached.insert(executed.lines.begin(), executed.lines.end());
    }
  }
  if (loop.waves.empty()) return std::nullopt;
  return loop;
}

std::string describeTiming(const Kernel& kernel) {
  constexpr std::array kStalls{"waiting for loads",  "load queue full", "waiting for LDS",
                               "LDS queue full",     "LDS writes",      "vector instructions",
                               "other instructions", "barriers"};
  if (kernel.launches == 0) return "";
  const std::optional<Loop> loop = mainLoopOf(kernel);
  if (countKernel(kernel).instructions[Unit::matrix] == 0)
    return kernel.name + "\n  no matrix instructions" + (loop ? describeFmas(*loop) : "") + "\n";
  if (!loop || countMainLoop(kernel).instructions[Unit::matrix] == 0)
    return kernel.name + "\n  the main loop did not repeat; give each workgroup more K\n";

  const std::vector<Outcome> outcomes = simulate(*loop);
  const Outcome& worst = outcomes.front();
  const auto percent = [](double share) { return std::lround(100 * share); };
  std::vector<std::pair<Stall, double>> stalls(worst.stalls.begin(), worst.stalls.end());
  std::ranges::sort(stalls, {}, [](const auto& stall) { return std::pair(-stall.second, stall.first); });
  std::string idle;
  for (const auto& [stall, share] : stalls) {
    if (percent(share) > 0)
      idle += compose("{} {}% {}", idle.empty() ? "" : ",", percent(share),
                      kStalls.at(static_cast<size_t>(stall)));
  }
  return compose(
      "{}\n  matrix pipe busy {}%, modelled with {} waves, loads of {} cycles and {}; at best {}%\n  "
      "idle:{}\n",
      kernel.name, percent(worst.busy), loop->workgroups * loop->waves.size(), worst.guess.loadLatency,
      worst.guess.wavesAlternate ? "waves in turn" : "the oldest wave first", percent(outcomes.back().busy),
      idle.empty() ? " never for long" : idle);
}

}  // namespace gemmlt::sim::timing
