// Where the matrix instructions keep their inputs, scales and results. The host multiplies two matrices of
// small integers, exactly, and lays all three out by the rules.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "clients/common/data.hpp"
#include "python-free-tools/report/probe.hpp"

namespace gemmlt::report {
namespace {

using amd::probes::Lane;
using enum DataType;

constexpr int kLanes = 64;
constexpr int kBlock = 32;  // The values of k that share a scale.
constexpr int kBias = 127;
constexpr int kNanScale = 255;
// In the order of the instruction's numbers for them.
constexpr std::array kFormats{e4m3, e5m2, e2m3, e3m2, e2m1};

// The word in a lane's scale register.
using Scales = std::function<uint32_t(int lane)>;
Scales everywhere(uint32_t code) {
  return [code](int) { return code * 0x01010101; };
}

struct Input {
  DataType type;
  Scales scales = everywhere(kBias);
  int byte = 0;
};

struct Product {
  std::string kernel;
  int side;
  int depth;
  Input a;
  Input b;
  bool addsC = true;          // Scales could take the products too far from C for the sum to be exact.
  bool repeatsLanes = false;  // It is gfx11's WMMA, in a wave of 32.

  int groups() const { return (repeatsLanes ? kLanes / 2 : kLanes) / side; }

  // A row's values go to the groups of lanes in turn, a run at a time.
  void put(State& state, uint32_t (Lane::*registers)[8], DataType type, int row, int k, double value) const {
    if (repeatsLanes) {
      for (const int lane : {row, row + side})
        clients::storeElement(reinterpret_cast<std::byte*>(state.lanes[lane].*registers), type, k, value);
      return;
    }
    const int run = isNarrowFloat(type) && bitsOf(type) == 8 ? 16 : depth / groups();
    Lane& lane = state.lanes[row + side * (k / run % groups())];
    clients::storeElement(reinterpret_cast<std::byte*>(lane.*registers), type,
                          k / (run * groups()) * run + k % run, value);
  }

  // So do a column's results, four rows at a time, or one on gfx11.
  void putResult(State& state, int row, int column, double value) const {
    const int run = repeatsLanes ? 1 : 4;
    Lane& lane = state.lanes[column + side * (row / run % groups())];
    clients::storeElement(reinterpret_cast<std::byte*>(lane.d), a.type == i8 ? i32 : f32,
                          row / (run * groups()) * run + row % run, value);
  }

  double scaleOf(const Input& input, int row, int k) const {
    const int code = static_cast<int>(input.scales(row + side * (k / kBlock)) >> 8 * input.byte & 0xFF);
    return code == kNanScale ? std::nan("") : std::ldexp(1, code - kBias);
  }

  Trial trial(std::string_view note = "") const {
    Trial trial{
        kernel,
        fmt::format("{0}x{0}x{1}, {2} by {3}{4}", side, depth, letterOf(a.type), letterOf(b.type), note),
        a.type == i8 ? Results::integers : Results::floats};
    State& before = trial.before;
    const auto formatOf = [](DataType type) {
      return int(std::ranges::find(kFormats, type) - kFormats.begin());
    };
    before.modifiers = {formatOf(a.type), formatOf(b.type), a.byte, b.byte};
    for (int lane = 0; lane < kLanes; ++lane) {
      before.lanes[lane].scaleA = a.scales(lane);
      before.lanes[lane].scaleB = b.scales(lane);
    }

    clients::Random random(1);
    // gfx11's floating-point sums of small integers are reported to be inexact where signs differ.
    const int least = repeatsLanes && a.type != i8 ? 0 : -3;
    const auto draw = [&] { return static_cast<double>(random.below(7) + least); };
    const auto fill = [&](const Input& input, uint32_t (Lane::*registers)[8]) {
      std::vector<double> scaled;
      for (int row = 0; row < side; ++row) {
        for (int k = 0; k < depth; ++k) {
          const double value = draw();
          put(before, registers, input.type, row, k, value);
          scaled.push_back(value * scaleOf(input, row, k));
        }
      }
      return scaled;
    };
    const std::vector<double> rows = fill(a, &Lane::a);
    const std::vector<double> columns = fill(b, &Lane::b);
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) {
        double sum = addsC ? draw() : 0;
        putResult(before, row, column, sum);
        for (int k = 0; k < depth; ++k) sum += rows[row * depth + k] * columns[column * depth + k];
        putResult(trial.expected, row, column, sum);
      }
    }
    return trial;
  }
};

void addBothSides(std::vector<Trial>& trials, const Input& a, const Input& b,
                  std::string_view ofScales = "") {
  for (const int side : {16, 32}) {
    const Product product{
        fmt::format("multiplyScaled{}", side), side, kBlock * kLanes / side, a, b, ofScales.empty()};
    trials.push_back(product.trial(ofScales));
  }
}

bool isMx(const Solution& solution, const Kernel& /*kernel*/) { return solution.scaling() == Scaling::mx; }

// Of the MX instructions, with every scale 1.
Probe lanesProbe(std::string_view name, std::string_view rule, std::string_view dependants,
                 bool (*covers)(int bitsOfA, int bitsOfB)) {
  return {name, rule, dependants,
          [=](const Solution& solution, const Kernel& kernel) {
            return isMx(solution, kernel) && covers(bitsOf(solution.types.a), bitsOf(solution.types.b));
          },
          [=] {
            std::vector<Trial> trials;
            for (const DataType a : kFormats) {
              for (const DataType b : kFormats) {
                if (covers(bitsOf(a), bitsOf(b))) addBothSides(trials, {a}, {b});
              }
            }
            return trials;
          }};
}

std::vector<Trial> scalesOfLanes() {
  const auto drawn = [](uint64_t seed) -> Scales {
    return [seed](int lane) { return (kBias - 1 + clients::Random(seed + lane).below(3)) * 0x01010101; };
  };
  std::vector<Trial> trials;
  for (const DataType type : kFormats) {
    addBothSides(trials, {type, drawn(0)}, {type}, ", scales on A");
    addBothSides(trials, {type}, {type, drawn(kLanes)}, ", scales on B");
  }
  return trials;
}

std::vector<Trial> bytesOfScales() {
  // No two pairs of bytes have the same sum.
  const Scales ofA = [](int) { return 0x81807F7EU; };
  const Scales ofB = [](int) { return 0x87837F7BU; };
  std::vector<Trial> trials;
  for (int byteA = 0; byteA < 4; ++byteA) {
    for (int byteB = 0; byteB < 4; ++byteB) {
      addBothSides(trials, {e4m3, ofA, byteA}, {e4m3, ofB, byteB},
                   fmt::format(", bytes {} and {}", byteA, byteB));
    }
  }
  return trials;
}

std::vector<Trial> extremeScales() {
  const Scales oneNan = [](int lane) { return everywhere(lane == 37 ? kNanScale : kBias)(lane); };
  std::vector<Trial> trials;
  for (const DataType type : {e4m3, e2m3, e2m1}) {
    addBothSides(trials, {type, everywhere(254)}, {type, everywhere(0)}, ", scales 2^127 and 2^-127");
    addBothSides(trials, {type, everywhere(0)}, {type, everywhere(254)}, ", scales 2^-127 and 2^127");
    addBothSides(trials, {type, oneNan}, {type}, ", a NaN scale on A");
    addBothSides(trials, {type}, {type, oneNan}, ", a NaN scale on B");
  }
  return trials;
}

std::vector<Probe> mxProbes() {
  return {
      lanesProbe(
          "mx-fp8-lanes",
          "In a scaled instruction of side M, lane i + M*g holds 32 bytes of row i of A, and the same k of "
          "column i of B. The results lie as those of the older instructions of that side.",
          "with _MX and two 8-bit inputs", [](int a, int b) { return a == 8 && b == 8; }),
      lanesProbe("mx-fp6-lanes",
                 "Lane i + M*g holds 32 FP6 values of row i in six registers, as one stream of bits with no "
                 "padding.",
                 "with _MX and two 6-bit inputs", [](int a, int b) { return a == 6 && b == 6; }),
      lanesProbe("mx-fp4-lanes",
                 "Lane i + M*g holds 32 FP4 values of row i in four registers, with no padding.",
                 "with _MX and two 4-bit inputs", [](int a, int b) { return a == 4 && b == 4; }),
      lanesProbe(
          "mx-mixed-lanes",
          "With 4 or 6 bits, lane i + M*g holds k = 32g to 32g + 31, from the lowest bits up. With 8 bits, "
          "it holds k = 16g to 16g + 15, and then the same of the second half of K.",
          "with _MX and inputs of two widths", [](int a, int b) { return a != b; }),
      {"mx-scale-lanes", "Lane i + M*b gives the scale of row i for k = 32b to 32b + 31, in every format.",
       "with _MX", isMx, scalesOfLanes},
      {"mx-scale-bytes", "The selector n picks byte n of the scale register, for A and for B.", "with _MX",
       isMx, bytesOfScales},
      {"mx-scale-range",
       "The two scales multiply before they meet the sum, so 2^127 and 2^-127 cancel. The byte 255 is NaN.",
       "with _MX, and only for such scales", isMx, extremeScales}};
}

// Of a 16x16 instruction without scales, for every pair of the types.
Probe plainProbe(std::string_view name, std::string_view kernelName, std::string_view dependants, int depth,
                 const std::vector<DataType>& types, bool repeatsLanes = false) {
  const auto supports = [=](const Solution& solution, const Kernel& kernel) {
    const TypeSet& set = solution.types;
    // A narrow input beside a 16-bit one is widened, and f32 at this depth is split into bf16.
    const DataType input = set.math == Math::tf32 || set.math == Math::emulated ? bf16
                           : bitsOf(set.b) == 16                                ? set.b
                                                                                : set.a;
    return std::ranges::count(types, input) > 0 && kernel.instruction.k == depth && !isMx(solution, kernel);
  };
  const auto trials = [=] {
    std::vector<Trial> all;
    for (const DataType a : types) {
      for (const DataType b : types)
        all.push_back(Product{std::string(kernelName), 16, depth, {a}, {b}, true, repeatsLanes}.trial());
    }
    return all;
  };
  return {name,
          repeatsLanes ? "Lanes i and i + 16 both hold row i of A and column i of B. Register r of lane j + "
                         "16g gets row 2r + g of column j of the result."
                       : "Lane i + 16g holds a quarter of row i of A, and the same k of column i of B. Lane "
                         "j + 16g gets rows 4g to 4g + 3 of column j of the result.",
          dependants, supports, trials};
}

}  // namespace

std::vector<Probe> matrixProbes(const Architecture& architecture) {
  // The others' instructions are all in the tables that the simulator is tested against.
  if (architecture.name == kCdna3.name || architecture.name == kRdna4.name) return {};
  const bool repeats = architecture.repeatsLanes;
  const auto [fp8, bytes, halves, floats] = architecture.matrixDepth;
  std::vector<Probe> probes{plainProbe("matrix-f16", "multiplyF16", "that multiply f16 on the matrix cores",
                                       halves, {f16}, repeats),
                            plainProbe("matrix-bf16", "multiplyBf16",
                                       "that multiply bf16 on the matrix cores", halves, {bf16}, repeats),
                            plainProbe("matrix-i8", "multiplyI8", "with i8 inputs", bytes, {i8}, repeats)};
  if (!architecture.mx) return probes;
  probes.push_back(
      plainProbe("matrix-fp8", "multiplyFp8", "with two FP8 inputs and no _MX", fp8, {e4m3, e5m2}));
  std::ranges::move(mxProbes(), std::back_inserter(probes));
  return probes;
}

}  // namespace gemmlt::report
