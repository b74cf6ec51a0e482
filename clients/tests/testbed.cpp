#include "clients/tests/testbed.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "library/catalog/index.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::test {

const Catalog& catalog() {
  static const Catalog loaded = [] {
    char* name = nullptr;
    clients::check(gemmltGetArchName(&name));
    const std::unique_ptr<char, decltype(&std::free)> target(name, std::free);
    const std::filesystem::path root = settings().catalogRoot;
    return loadCatalog(root.empty() ? catalogRootOfProgram() : root, target.get());
  }();
  return loaded;
}

const clients::Runtime& runtime() {
  static const clients::Runtime opened([] {
    if (catalog().target == "host") return GEMMLT_BACKEND_HOST;
    return catalog().target.starts_with("gfx") ? GEMMLT_BACKEND_HIP : GEMMLT_BACKEND_CUDA;
  }());
  return opened;
}

const clients::Handle& handle() {
  runtime().makeCurrent();
  static const clients::Handle created = clients::createHandle();
  return created;
}

std::vector<Kind> kindsOf(Operation operation) {
  static const std::vector<Kind> kAll = [] {
    std::vector<Kind> all;
    for (const NamedTypeSet& named : allTypeSets()) {
      for (const Solution& solution : catalog().solutions) {
        if (solution.types == named.types && std::ranges::count(all, Kind::of(solution)) == 0)
          all.push_back(Kind::of(solution));
      }
    }
    return all;
  }();
  std::vector<Kind> kinds = kAll;
  std::erase_if(kinds, [&](const Kind& kind) { return kind.operation != operation; });
  return kinds;
}

std::vector<TypeSet> typeSets() {
  std::vector<TypeSet> sets;
  for (const Kind& kind : kindsOf(Operation::matmul)) {
    if (kind.scaling == Scaling::none && !isWeightOnly(kind.types) &&
        std::ranges::count(sets, kind.types) == 0)
      sets.push_back(kind.types);
  }
  return sets;
}

clients::Random randomOfTest() {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  const char* name = test != nullptr ? test->name() : "";  // A child's scenario runs outside any test.
  return clients::Random(checksumOf(catalog().target + name) + GTEST_FLAG_GET(random_seed));
}

}  // namespace gemmlt::test
