#include "clients/tests/token_probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "clients/tests/cases.hpp"

namespace gemmlt::test {
namespace {

constexpr int64_t kPatternLength = 65'521;  // A prime, so that no two rows of A are alike.

bool holdsToken(int64_t column, int64_t n, int64_t period) { return column % period == 0 || column == n - 1; }

bool liesAlongK(const Problem& problem, Part part) {
  const bool ofA = part == Part::a || part == Part::scaleA;
  const Scale scale = ofA ? problem.scaleA : problem.scaleB;
  if (part == Part::bias || part == Part::c) return part == Part::c;
  if (part >= Part::scaleA && !isMx(scale)) return scale != Scale::vector128 && scale != Scale::vector;
  return (ofA ? problem.storedA() : problem.storedB()).alongK;
}

// The exponents are spread, or sums of narrow types would be exact in any order.
const std::vector<double>& patternOf(const clients::Filling& filling, Part part) {
  static std::map<std::pair<clients::Filling, Part>, std::vector<double>> patterns;
  std::vector<double>& pattern = patterns[{filling, part}];
  if (!pattern.empty()) return pattern;
  const DataType type = filling.type;
  const int64_t spread = type == DataType::ue8m0                                    ? 12
                         : part <= Part::b && !isInteger(type) && bitsOf(type) >= 8 ? 6
                                                                                    : 1;
  clients::Random random(static_cast<uint64_t>(part));
  const std::vector<std::byte> drawn = clients::generate(filling, random.next(), roundUp(kPatternLength, 4));
  for (int64_t i = 0; i < kPatternLength; ++i)
    pattern.push_back(
        std::ldexp(clients::loadElement(drawn.data(), type, i), static_cast<int>(random.below(spread))));
  return pattern;
}

void plant(const Trial& trial, int64_t period, Part part, const clients::Storage& storage, std::byte* bytes) {
  if (part > Part::c && part != Part::bias && part != Part::scaleA && part != Part::scaleB) return;
  const std::vector<double>& pattern = patternOf(trial.fillingOf(part, trial.data), part);
  const bool alongK = liesAlongK(trial.problem, part);
  const bool ofTokens = part == Part::b || part == Part::c || part == Part::scaleB;
  const auto [depths, lines] =
      alongK ? std::pair(storage.rows, storage.columns) : std::pair(storage.columns, storage.rows);
  for (int64_t matrix = 0; matrix < storage.batch; ++matrix) {
    for (int64_t line = 0; line < lines; ++line) {
      if (ofTokens && !holdsToken(line, lines, period)) continue;
      for (int64_t depth = 0; depth < depths; ++depth) {
        const int64_t index = ((ofTokens ? 0 : line * depths) + depth) % kPatternLength;
        clients::storeElement(
            bytes, storage.type,
            alongK ? storage.offset(depth, line, matrix) : storage.offset(line, depth, matrix),
            pattern[index]);
      }
    }
  }
}

// Never freed, since at exit the runtime may already be gone.
Lane& sharedLane() {
  static auto& lane = *new Lane;
  return lane;
}

Trial planted(Trial trial, int64_t period) {
  trial.tight = runtime().simulated();
  trial.edit = [period, plain = trial](Part part, const clients::Storage& storage, std::byte* bytes) {
    plant(plain, period, part, storage, bytes);
  };
  return trial;
}

}  // namespace

testing::AssertionResult agree(const Bits& first, const Bits& second) {
  const auto [one, other] = std::ranges::mismatch(first.bytes, second.bytes);
  if (one == first.bytes.end() || other == second.bytes.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << (one - first.bytes.begin()) / first.elementBytes
                                     << " has other bits from\n    " << second.origin << "\n  than from\n    "
                                     << first.origin;
}

Trial tokenTrial(const Kind& kind, int64_t m, int64_t n, int64_t k) {
  Trial trial = packedTrial(kind, m, n, k, 1, WeightOrder::plain);
  Problem& problem = trial.problem;
  problem.uniformity = Uniformity::columns;
  problem.bias = Bias::perRow;
  problem.unsignedA = false;
  // Probes of one kind must agree in the order, whatever their sizes.
  problem.shuffledA = mayShuffle(kind.types) && kind.types.b == DataType::bf16;
  if (problem.shuffledA) trial = padded(trial, trial.alignment);
  if (kind.scaling == Scaling::f32Per128) {
    problem.scaleA = Scale::block128;
    problem.scaleB = Scale::vector128;
  } else if (kind.scaling == Scaling::mx) {
    problem.scaleA = problem.scaleB = Scale::mx;
  } else if (bitsOf(kind.types.a) == 4) {
    // Zero points would be drawn anew for each group.
    const std::vector<Scale> scales = blockScalesAmong(scalesOfWeights(kind.types));
    problem.scaleA = *std::ranges::find_if(scales, [](Scale scale) { return !hasZeroPoints(scale); });
  }
  trial.data = clients::Initialization::normal;
  trial.alpha = 0.7;
  trial.beta = 0;
  trial.workspaceLimit = size_t{effort(32U, 1U, 8U)} << 20;
  return trial;
}

TokenProbe::TokenProbe(Trial trial, int64_t period)
    : trial_(planted(std::move(trial), period)),
      period_(period),
      lane_(sharedLane()),
      memory_(trial_, lane_),
      descriptors_(trial_, memory_.addresses(), trial_.workspaceLimit) {}

void TokenProbe::run(const gemmltMatmulHeuristicResult_t* offer) {
  const clients::MatmulMemory memory =
      memory_.prepare(offer != nullptr ? offer->workspaceSize : trial_.workspaceLimit);
  const clients::Storage d = trial_.d();
  // A launch that writes nothing must not pass on the result of the one before.
  if (!result_.bytes.empty()) lane_.queue.upload(memory.d, blank_);
  blank_.resize(d.bytes());
  lane_.queue.download(blank_, memory.d);
  clients::check(
      descriptors_.matmul(handle(), memory, offer != nullptr ? &offer->algo : nullptr, lane_.queue.stream()));
  result_.bytes.resize(d.bytes());
  lane_.queue.download(result_.bytes, memory.d);
  result_.elementBytes = bytesOf(d.type);

  // Unaligned pointers make the matmul plan again, so without an algo only a log knows the solution.
  const gemmltMatmulAlgo_t algo = offer != nullptr ? offer->algo : offers(1).front().algo;
  const Problem& p = trial_.problem;
  result_.origin = fmt::format(
      "{}{} with split {} on {} {}x{}x{}, count {}, lda {}, workspace {}, {} units{}",
      offer != nullptr ? "" : "no algo, where the heuristic gives ", clients::solutionNameOf(handle(), algo),
      clients::attributeOf(algo, GEMMLT_ALGO_SPLIT_K), nameOf(p.layout), p.m, p.n, p.k, p.batch, p.a.ld,
      memory.workspace.size(), p.computeUnitTarget, p.fastAccumulate ? ", fast accumulation" : "");
}

int32_t TokenProbe::statusOfGroups() const {
  int32_t status = 0;
  lane_.queue.download(std::as_writable_bytes(std::span(&status, 1)), memory_.addresses().status);
  return status;
}

std::vector<Bits> TokenProbe::tokens(int64_t k) const {
  std::vector<Bits> found;
  for (const clients::MatmulCase& matmul : trial_.matmuls()) {
    const clients::Storage d = matmul.d();
    for (int64_t matrix = 0; matmul.problem.k == k && matrix < d.batch; ++matrix) {
      for (int64_t column = 0; column < d.columns; ++column) {
        if (!holdsToken(column, d.columns, period_)) continue;
        const std::byte* first = result_.bytes.data() + d.offset(0, column, matrix) * result_.elementBytes;
        found.push_back({fmt::format("column {} of {}, by {}", column, d.columns, result_.origin),
                         {first, first + d.rows * result_.elementBytes},
                         result_.elementBytes});
      }
    }
  }
  return found;
}

}  // namespace gemmlt::test
