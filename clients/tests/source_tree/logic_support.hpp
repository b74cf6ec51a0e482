// Catalogs and recipes straight from logic files, with no kernel compiled.
#pragma once

#include "clients/tests/support.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::test {

inline constexpr const char* kShippedLogic = GEMMLT_SOURCE_DIR "/logic";

inline Catalog catalogFrom(const std::filesystem::path& folder, std::string_view target) {
  const catalog::TargetLogic logic = catalog::readLogic(folder, target);
  return catalog::catalogOf(logic, catalog::recipesOf(logic));
}

// Of a made-up device with one entry in its list of kernels, which stands at card.yaml:9.
inline std::vector<catalog::Recipe> recipesOfEntry(std::string_view target, std::string_view entry) {
  constexpr std::string_view kCard = R"(format: 1
name: card
target: {}
hardware: {{compute_units: 8, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1,
  flops_per_cycle: {{HHS: 1, BBS: 1, BSS: 1, S: 1, SSX: 1, SSE: 1, D: 1, I8II: 1,
                    F8*: 1, F8F4*: 1, F8N*: 1, B8NF8N*: 1}}}}
model: {{source: a test}}
kernels:
  - {{{}}}
)";
  const std::string text = fmt::format(kCard, target, entry);
  return catalog::recipesOf(
      catalog::logicOf(std::array{catalog::LogicValue::parse(text, "card.yaml")}, target));
}

}  // namespace gemmlt::test
