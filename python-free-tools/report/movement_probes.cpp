// What loads, LDS reads and lane swaps move where. Each word tells where it came from: memory holds
// 0xA0000000 plus its offset, and each half of a word of LDS 0xC000 plus its own.
#include <fmt/format.h>

#include <cstring>

#include "python-free-tools/report/probe.hpp"

namespace gemmlt::report {
namespace {

using amd::probes::kImmediate;
using amd::probes::kWords;

constexpr uint32_t kMemoryBytes = 4 * kWords;
constexpr uint32_t kFar = 0x80000000;  // The offset by which the kernels switch a lane's load off.

constexpr uint32_t wordOfMemory(uint32_t offset) { return 0xA0000000 + offset; }
constexpr uint32_t halfOfLds(uint32_t offset) { return 0xC000 + offset; }

using Offsets = uint32_t (*)(uint32_t lane);
uint32_t scattered(uint32_t lane) { return lane * 37 % 128 * 16; }
uint32_t wordsApart(uint32_t lane) { return 4 * lane; }
uint32_t everyOtherFar(uint32_t lane) { return lane % 2 == 0 ? 16 * lane : kFar; }

// It expects nothing to change.
Trial blank(std::string kernel, std::string label, Offsets offsets) {
  Trial trial{std::move(kernel), std::move(label)};
  for (uint32_t word = 0; word < kWords; ++word) {
    trial.before.memory[word] = wordOfMemory(4 * word);
    trial.before.lds[word] = halfOfLds(4 * word) | halfOfLds(4 * word + 2) << 16;
  }
  for (uint32_t lane = 0; lane < std::size(trial.before.lanes); ++lane)
    trial.before.lanes[lane].offset = offsets(lane);
  trial.expected = trial.before;
  return trial;
}

struct Load {
  std::string_view label;
  Offsets offsets = scattered;
  uint32_t bufferBytes = kMemoryBytes;
  uint32_t immediate = 0;
  uint32_t scalarOffset = 0;
  uint32_t ldsAddress = 0;

  // No trial depends on whether the scalar offset counts in the range check, as no kernel does.
  uint32_t wordOf(uint32_t lane, uint32_t word) const {
    const uint32_t offset = offsets(lane) + immediate + 4 * word;
    return offset < bufferBytes ? wordOfMemory(offset + scalarOffset) : 0;
  }

  Trial trial(std::string_view kernel, uint32_t bytes) const {
    Trial trial =
        blank(fmt::format("{}{}", kernel, bytes), fmt::format("{} bytes, {}", bytes, label), offsets);
    trial.before.bufferBytes = bufferBytes;
    trial.before.scalarOffset = scalarOffset;
    trial.before.ldsAddress = ldsAddress;
    return trial;
  }
};

// Those that would reach far outside the memory come last, as they may end the process.
constexpr std::array kPastTheEnd{Load{"a buffer of 100 bytes", wordsApart, 100},
                                 Load{"an empty buffer", wordsApart, 0},
                                 Load{"an empty buffer and a scalar offset", wordsApart, 0, 0, 512},
                                 Load{"odd lanes at the end of a buffer of 2 GiB", everyOtherFar, kFar}};

std::vector<Trial> toRegisters(uint32_t lanes) {
  std::vector<Trial> trials;
  for (const Load& load : kPastTheEnd) {
    for (const uint32_t bytes : {4, 16}) {
      Trial& trial = trials.emplace_back(load.trial("bufferLoad", bytes));
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        for (uint32_t word = 0; word < bytes / 4; ++word) {
          trial.before.lanes[lane].d[word] = ~0U;  // Or a zero would prove nothing.
          trial.expected.lanes[lane].d[word] = load.wordOf(lane, word);
        }
      }
    }
  }
  return trials;
}

std::vector<Trial> toLds(const Architecture& architecture, const std::vector<Load>& loads) {
  std::vector<Trial> trials;
  for (const Load& load : loads) {
    for (const int bytes : {4, 12, 16}) {
      if (bytes > architecture.directToLdsBytes) continue;
      Trial& trial =
          trials.emplace_back(load.trial(load.immediate == 0 ? "directLoad" : "directLoadWithOffset", bytes));
      const int pitch = bytes == 4 ? 1 : 4;
      for (int lane = 0; lane < architecture.waveSize; ++lane) {
        for (int word = 0; word < pitch; ++word) {
          trial.expected.lds[load.immediate / 4 + lane * pitch + word] =
              word < bytes / 4 ? load.wordOf(lane, word) : kAnyWord;
        }
      }
    }
  }
  return trials;
}

std::vector<Trial> transposingRead() {
  Trial trial =
      blank("transposingRead", "ds_read_b64_tr_b16", [](uint32_t lane) { return scattered(lane) / 2; });
  for (int lane = 0; lane < 64; ++lane) {
    const int group = lane / 16 * 16;
    const int item = lane % 16;
    for (int line = 0; line < 4; ++line) {
      const uint32_t offset = trial.before.lanes[group + 4 * line + item / 4].offset + 2 * (item % 4);
      trial.expected.lanes[lane].d[line / 2] |= halfOfLds(offset) << 16 * (line % 2);
    }
  }
  return {trial};
}

std::vector<Trial> laneSwaps() {
  std::vector<Trial> trials;
  for (const uint32_t width : {16, 32}) {
    Trial& trial =
        trials.emplace_back(fmt::format("swapLanes{}", width), fmt::format("v_permlane{}_swap", width));
    for (uint32_t lane = 0; lane < 64; ++lane) {
      trial.before.lanes[lane].a[0] = 0xA00 + lane;
      trial.before.lanes[lane].b[0] = 0xB00 + lane;
      const bool odd = lane / width % 2 == 1;
      trial.expected.lanes[lane].d[0] = odd ? 0xB00 + lane - width : 0xA00 + lane;
      trial.expected.lanes[lane].d[1] = odd ? 0xB00 + lane : 0xA00 + lane + width;
    }
  }
  return trials;
}

std::vector<Trial> misalignedLoads() {
  std::vector<Trial> trials;
  for (const uint32_t bytes : {2, 4}) {
    // Some cross a cache line.
    const Load load{"at any address", [](uint32_t lane) { return 63 * lane; }};
    Trial& trial = trials.emplace_back(load.trial("globalLoad", bytes));
    const auto* memory = reinterpret_cast<const std::byte*>(trial.before.memory);
    for (amd::probes::Lane& lane : trial.expected.lanes) std::memcpy(lane.d, memory + lane.offset, bytes);
  }
  return trials;
}

bool loadsDirectly(const Solution& /*solution*/, const Kernel& kernel) {
  return kernel.loadPath == LoadPath::directToLds;
}

}  // namespace

std::vector<Probe> movementProbes(const Architecture& architecture) {
  std::vector<Probe> probes{
      {"buffer-range", "A buffer load judges each word by itself, and gives zero for one outside the buffer.",
       "that load A and B 16 bytes at a time, or have _BS128",
       [](const Solution& solution, const Kernel& kernel) {
         return kernel.loadPath != LoadPath::elements || solution.scaling() == Scaling::f32Per128;
       },
       [=] { return toRegisters(architecture.waveSize); }}};

  const auto addDirect = [&](std::string_view name, std::string_view rule, const std::vector<Load>& loads) {
    probes.push_back({name, rule, "with _DTL", loadsDirectly, [=] { return toLds(architecture, loads); }});
  };
  addDirect("direct-lanes",
            "A direct load of 4 bytes puts its lanes 4 bytes apart, and one of 12 or 16 bytes 16 apart, "
            "anywhere in "
            "LDS.",
            {{"to the start of LDS"},
             {.label = "to the end of LDS", .ldsAddress = architecture.sharedBytes - kMemoryBytes}});
  addDirect(
      "direct-offset",
      "The immediate offset of a direct load moves the addresses in memory and in LDS. The scalar offset "
      "moves only the first.",
      {{.label = "an immediate offset", .immediate = kImmediate},
       {.label = "a scalar offset", .scalarOffset = 512},
       {.label = "both offsets", .immediate = kImmediate, .scalarOffset = 512}});
  std::vector<Load> ranges{
      {"a buffer that ends 100 bytes past the immediate offset", wordsApart, kImmediate + 100, kImmediate}};
  ranges.insert(ranges.end(), kPastTheEnd.begin(), kPastTheEnd.end());
  addDirect("direct-range",
            "A direct load writes zero for each word outside the buffer. The immediate offset counts in that "
            "check.",
            ranges);

  if (architecture.transposingReads) {
    probes.push_back(
        {"transposing-read",
         "In each 16 lanes, lane 4r + q names items 4q to 4q + 3 of line r, and lane i gets item i of "
         "lines 0 to 3.",
         "with _DTL and 16-bit inputs, outside TN",
         [](const Solution& solution, const Kernel& kernel) {
           return loadsDirectly(solution, kernel) &&
                  solution.layout != Layout{Transpose::yes, Transpose::no} &&
                  std::max(bitsOf(solution.types.a), bitsOf(solution.types.b)) == 16;
         },
         transposingRead});
  }
  if (architecture.mx) {
    const auto swizzlesScales = [](const Solution& /*solution*/, const Kernel& kernel) {
      return kernel.name.find("_DTL_SS") != std::string::npos;
    };
    probes.push_back(
        {"lane-swaps",
         "A swap trades the odd groups of 16 or 32 lanes of one register for the even ones of another.",
         "with _DTL_SS", swizzlesScales, laneSwaps});
    probes.push_back({"misaligned-loads", "A global load of 2 or 4 bytes may be at any address.",
                      "with _DTL_SS or of the largest MX tile, and only for misaligned scales",
                      [](const Solution& solution, const Kernel& kernel) {
                        return kernel.name.find("_DTL_SS") != std::string::npos ||
                               (solution.scaling() == Scaling::mx && kernel.tile == Extent3{256, 256, 256});
                      },
                      misalignedLoads});
  }
  return probes;
}

}  // namespace gemmlt::report
