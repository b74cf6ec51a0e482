// What the AMD families declare alike. Their Shapes have the same names for what they share.
#pragma once

#include "kernels/amd/arch/hardware.hpp"
#include "library/problem/names.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::amd {

// For a kernel that names no row past its matrix. A direct load's buffer starts up to 4 KiB before its
// window.
inline constexpr int64_t kMaxWindowBytes = kOutsideBuffer - (64 << 10);

}  // namespace gemmlt::amd

namespace gemmlt::catalog {

// As the names of kernels have it.
inline std::string_view wordFor(DataType type) {
  const std::string_view name = benchName(type);
  return name.substr(0, name.rfind('_'));
}

// Along m and along n.
inline std::pair<int, int> wavesOf(const LogicValue& line) {
  constexpr int kMaxWaves = 8;
  const std::span<const LogicValue> waves = line.at("waves").list();
  if (waves.size() != 2) line.at("waves").refuse("waves must give two counts, along m and n, such as [2, 4]");
  const int m = waves[0].integer(1, kMaxWaves);
  const int n = waves[1].integer(1, kMaxWaves);
  if (m * n > kMaxWaves) line.refuse("waves makes {} in all; the limit is {}", m * n, kMaxWaves);
  return {m, n};
}

// One percentage, or one for each kernel that the line compiles, under one of those keys.
inline std::optional<double> busyOf(const LogicValue& line, const std::vector<std::string_view>& keys,
                                    std::string_view key) {
  const LogicValue* busy = line.find("busy");
  if (busy == nullptr) return std::nullopt;
  if (!busy->isSingle()) {
    busy->allowKeys(keys);
    busy = &busy->at(key);
  }
  return busy->number({1, 100}) / 100;
}

inline std::optional<double> busyOf(const LogicValue& line, Layout compiled) {
  return busyOf(line, {"NN", "NT", "TN", "TT"}, nameOf(compiled));
}

// It leaves the name, the limits and the stages to the family.
Kernel amdKernelOf(const auto& shape, DataType input, Extent3 instruction) {
  Kernel kernel;
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK};
  kernel.instruction = instruction;
  kernel.waveTile = {shape.tileM / shape.wavesM, shape.tileN / shape.wavesN, instruction.k};
  kernel.threads = shape.threads();
  kernel.teams = shape.wavesM * shape.wavesN;
  kernel.persistent = true;
  if (!shape.general) kernel.loadPath = shape.directToLds ? LoadPath::directToLds : LoadPath::vectors;
  kernel.fastEpilogues = kernel.unalignedEpilogues = {amd::fastFeaturesOf(input)};
  kernel.rowSumParts = shape.wavesN;
  return kernel;
}

// The start of the parameters in a name.
std::string amdParametersOf(const Kernel& kernel, const auto& shape) {
  std::string text = fmt::format("MT{}_MI{}", nameOf(kernel.tile), nameOf(kernel.instruction));
  if (shape.general) text += "_GEN";
  if (shape.wavesM != 2 || shape.wavesN != 4) text += fmt::format("_W{}x{}", shape.wavesM, shape.wavesN);
  return text;
}

}  // namespace gemmlt::catalog
