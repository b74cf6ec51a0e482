#include "python-free-tools/sim/machine/statistics.hpp"

#include <algorithm>

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

// Indices into Kernel::sites.
using Sites = std::vector<uint32_t>;

Counts count(const Kernel& kernel, const Sites& sites) {
  Counts counts;
  for (const uint32_t index : sites) {
    const Site& site = *kernel.sites[index];
    const Unit unit = site.instruction.unit;
    counts.instructions[unit] += site.executions;
    if (unit == Unit::globalLoad) {
      counts.globalLoadsByBytes[site.instruction.laneBytes] += site.executions;
      counts.coverByBytes[site.instruction.laneBytes] += site.tally.cover;
    }
    counts.mostLoads = std::max(counts.mostLoads, site.tally.mostLoads);
    counts.fewestLeft = std::min(counts.fewestLeft, site.tally.fewestLeft);
    if (unit == Unit::ldsRead || unit == Unit::ldsWrite) {
      Counts::Banks& banks = unit == Unit::ldsRead ? counts.ldsReads : counts.ldsWrites;
      banks.byBytes[site.instruction.laneBytes] += site.executions;
      banks.conflicts += site.tally.bankConflicts;
      if (!site.instruction.hasKnownBanks) banks.unjudged += site.executions;
    }
  }
  if (!sites.empty()) counts.passes = kernel.sites[sites.front()]->executions;
  return counts;
}

Sites executedSites(const Kernel& kernel) {
  Sites sites;
  for (uint32_t index = 0; index < kernel.sites.size(); ++index) {
    if (kernel.sites[index]) sites.push_back(index);
  }
  return sites;
}

// The header, then all that can return to it but cannot be reached from the entry without it.
Sites loopAt(uint32_t header, const std::vector<Sites>& predecessors) {
  Sites body{header};
  std::vector<bool> inBody(predecessors.size());
  inBody[header] = true;
  for (const uint32_t latch : predecessors[header]) {
    const size_t before = body.size();
    bool reachesEntry = false;
    const auto add = [&](uint32_t site) {
      if (inBody[site]) return;
      inBody[site] = true;
      body.push_back(site);
      reachesEntry |= site == 0;
    };
    add(latch);
    for (size_t i = before; i < body.size() && !reachesEntry; ++i) {
      for (const uint32_t site : predecessors[body[i]]) add(site);
    }
    for (; reachesEntry && body.size() > before; body.pop_back()) inBody[body.back()] = false;
  }
  return body;
}

// The loops of the control flow that was seen, inner ones first.
std::vector<Sites> findLoops(const Kernel& kernel) {
  std::vector<Sites> predecessors(kernel.sites.size() + 1);
  for (const uint32_t index : executedSites(kernel)) {
    const Site& site = *kernel.sites[index];
    if (site.jumps != 0 && site.jumpTarget / 4 < kernel.sites.size())
      predecessors[site.jumpTarget / 4].push_back(index);
    if (site.executions > site.jumps && !site.instruction.endsWave)
      predecessors[index + site.bytes / 4].push_back(index);
  }
  std::vector<Sites> loops;
  for (const uint32_t index : executedSites(kernel)) {
    if (predecessors[index].size() < 2) continue;
    if (Sites body = loopAt(index, predecessors); body.size() > 1) loops.push_back(std::move(body));
  }
  std::sort(loops.begin(), loops.end(), [](const Sites& a, const Sites& b) { return a.size() < b.size(); });
  return loops;
}

std::string describe(const char* scope, const char* pass, Counts counts) {
  constexpr std::array kUnits{"matrix",    "vector",      "scalar",       "wait or hint",   "LDS read",
                              "LDS write", "global load", "global store", "atomic or fence"};
  const auto each = [&](uint64_t total) {
    return compose("{:.6g}", static_cast<double>(total) / static_cast<double>(counts.passes));
  };
  std::string text = compose("  {}, per {} (mean of {})\n    instructions:", scope, pass, counts.passes);
  uint64_t all = 0;
  for (const auto& [unit, total] : counts.instructions) {
    text += compose("{} {} {}", all == 0 ? "" : ",", each(total), kUnits.at(static_cast<size_t>(unit)));
    all += total;
  }
  if (const uint64_t matrix = counts.instructions[Unit::matrix]; matrix != 0) {
    text += compose("\n    others per matrix instruction: {:.3f}",
                    static_cast<double>(all - matrix) / static_cast<double>(matrix));
  }
  for (const auto& [bytes, total] : counts.globalLoadsByBytes) {
    text +=
        compose("\n    global loads of {} bytes: {}, awaited after {:.0f} matrix instructions", bytes,
                each(total), static_cast<double>(counts.coverByBytes[bytes]) / static_cast<double>(total));
  }
  if (counts.mostLoads != 0) {
    text += compose("\n    loads in flight: up to {} before a wait, at least {} after", counts.mostLoads,
                    counts.fewestLeft);
  }
  const auto describeBanks = [&](const char* access, Unit unit, const Counts::Banks& banks) {
    if (counts.instructions[unit] == 0) return;
    for (const auto& [bytes, total] : banks.byBytes)
      text += compose("\n    LDS {}s of {} bytes: {}", access, bytes, each(total));
    text += compose("\n    LDS {} conflicts: ", access);
    if (banks.unjudged == counts.instructions[unit]) {
      text += "bank rules unknown";
    } else {
      text += each(banks.conflicts) + " cycles";
      if (banks.unjudged != 0) text += compose(", and bank rules unknown for {}", each(banks.unjudged));
    }
  };
  describeBanks("read", Unit::ldsRead, counts.ldsReads);
  describeBanks("write", Unit::ldsWrite, counts.ldsWrites);
  return text + "\n";
}

}  // namespace

Counts countKernel(const Kernel& kernel) { return count(kernel, executedSites(kernel)); }

std::vector<uint32_t> findMainLoop(const Kernel& kernel) {
  Sites hottest;
  std::pair<uint64_t, uint64_t> mostWork;
  std::vector<bool> inInnerLoop(kernel.sites.size());
  for (const Sites& loop : findLoops(kernel)) {
    Sites own;
    for (const uint32_t site : loop) {
      if (!inInnerLoop[site]) own.push_back(site);
      inInnerLoop[site] = true;
    }
    Counts counts = count(kernel, own);
    const std::pair work(counts.instructions[Unit::matrix], counts.instructions[Unit::vector]);
    if (work <= mostWork) continue;
    mostWork = work;
    hottest = loop;
  }
  return hottest;
}

Counts countMainLoop(const Kernel& kernel) { return count(kernel, findMainLoop(kernel)); }

std::string describeStatistics(const Kernel& kernel) {
  const Counts whole = countKernel(kernel);
  if (whole.passes == 0) return "";
  const Counts loop = countMainLoop(kernel);
  return compose("{}\n  launches: {}\n{}{}", kernel.name, kernel.launches, describe("kernel", "wave", whole),
                 loop.passes == 0 ? "  no loop repeated\n" : describe("main loop", "iteration", loop));
}

}  // namespace gemmlt::sim
