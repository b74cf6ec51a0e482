// Outputs that share memory with other operands, and operands that only interleave.
#include "library/api/overlap.hpp"

#include <bitset>
#include <numeric>

#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"
#include "kernels/common/support/group_overlap.hpp"

namespace gemmlt::test {
namespace {

using clients::MatmulCase;

constexpr TypeSet kF32{DataType::f32, DataType::f32, DataType::f32, Math::f32};

// Matrices of f32 within one buffer, which holds 1, 2, 3 and so on.
class Overlap : public testing::Test {
 protected:
  static std::vector<float> counting() {
    std::vector<float> values(32);
    std::iota(values.begin(), values.end(), 1);
    return values;
  }

  std::byte* at(int element) const { return buffer.bytes() + element * sizeof(float); }

  gemmltStatus_t multiply(const MatmulCase& matmul, const clients::MatmulMemory& memory) const {
    return clients::Descriptors(matmul, memory, 0).matmul(handle(), memory, nullptr, queue.stream());
  }

  // C = A, both 2 x 2 with this leading dimension.
  gemmltStatus_t copy(const std::byte* a, std::byte* c, int64_t ld,
                      const std::byte* deviceAlpha = nullptr) const {
    gemmltMatrixTransformDesc_t desc = nullptr;
    clients::check(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_32F));
    const std::shared_ptr<void> owned(desc, gemmltMatrixTransformDescDestroy);
    const auto mode = deviceAlpha != nullptr ? GEMMLT_POINTER_MODE_DEVICE : GEMMLT_POINTER_MODE_HOST;
    clients::check(gemmltMatrixTransformDescSetAttribute(desc, GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE,
                                                         &mode, sizeof mode));
    const auto layout = clients::createLayout({DataType::f32, 2, 2, 1, {ld, 0}}, false);
    const float one = 1;
    return gemmltMatrixTransform(handle().get(), desc,
                                 deviceAlpha != nullptr ? static_cast<const void*>(deviceAlpha) : &one, a,
                                 layout.get(), nullptr, nullptr, nullptr, c, layout.get(), queue.stream());
  }

  void expectChanged(const std::map<int, float>& changes) const {
    std::vector<float> expected = counting();
    for (const auto& [element, value] : changes) expected.at(element) = value;
    EXPECT_EQ(buffer.read(), expected);
  }

  const clients::Queue queue{runtime()};
  const OnDevice<float> buffer{queue, counting()};
};

TEST_F(Overlap, OfDWithAShiftedCIsRefusedWithBothRanges) {
  const MatmulCase addC{clients::packedProblem(kF32, {}, 1, 2, 1), 0, 1};
  const auto range = [&](int element) {
    return fmt::format("8 bytes from {} to {}", fmt::ptr(at(element)), fmt::ptr(at(element) + 7));
  };
  EXPECT_TRUE(failed(multiply(addC, {{.c = at(0), .d = at(1)}}), kInvalid,
                     {"D is " + range(1), "overlap C, which is " + range(0)}));
  expectChanged({});

  ASSERT_EQ(multiply(addC, {{.c = at(0), .d = at(0)}}), kOk) << gemmltGetLastError();
  ASSERT_EQ(multiply(addC, {{.c = at(0), .d = at(2)}}), kOk) << gemmltGetLastError();
  expectChanged({{2, 1}, {3, 2}});
}

// A, B, C and D are pairs of rows of one 8 x 2 matrix.
TEST_F(Overlap, IsNotWhatInterleavedMatricesHave) {
  MatmulCase matmul{clients::packedProblem(kF32, {}, 2, 2, 2), 1, 1};
  matmul.problem.a.ld = matmul.problem.b.ld = matmul.problem.c.ld = matmul.problem.d.ld = 8;
  EXPECT_TRUE(failed(multiply(matmul, {{at(0), at(2), at(4), at(7)}}), kInvalid,
                     {"D is 2 runs of 8 bytes", "overlap A"}));
  ASSERT_EQ(multiply(matmul, {{at(0), at(2), at(4), at(6)}}), kOk) << gemmltGetLastError();
  expectChanged({{6, 1 * 3 + 9 * 4 + 5},
                 {7, 2 * 3 + 10 * 4 + 6},
                 {14, 1 * 11 + 9 * 12 + 13},
                 {15, 2 * 11 + 10 * 12 + 14}});
}

TEST_F(Overlap, InAMatrixTransformIsRefusedButInterleavingIsNot) {
  EXPECT_TRUE(failed(copy(at(0), at(1), 2), kInvalid, {"C is 16 bytes", "overlap A"}));
  EXPECT_TRUE(failed(copy(at(0), at(3), 4), kInvalid, {"C is 2 runs of 8 bytes", "overlap A"}));
  EXPECT_TRUE(failed(copy(at(0), at(4), 2, at(7)), kInvalid, {"C is", "overlap alpha"}));
  ASSERT_EQ(copy(at(0), at(2), 4), kOk) << gemmltGetLastError();
  expectChanged({{2, 1}, {3, 2}, {6, 5}, {7, 6}});
}

TEST_F(Overlap, OfPointerArraysIsRefused) {
  MatmulCase matmul{clients::packedProblem(kF32, {}, 1, 1, 1, 2), 0, 1};
  matmul.problem.pointerArrays = true;
  const clients::Descriptors s(matmul, {}, 0);
  const OnDevice<std::byte*> pointers(queue, {at(0), at(1), at(2), at(3)});
  const auto run = [&](int shift) {
    return gemmltMatmul(handle().get(), s.desc.get(), &s.alpha, nullptr, s.a.get(), nullptr, s.b.get(),
                        &s.beta, pointers.bytes(), s.c.get(), pointers.bytes() + shift * sizeof(void*),
                        s.d.get(), nullptr, nullptr, 0, queue.stream());
  };
  EXPECT_TRUE(failed(run(1), kInvalid, {"D is 16 bytes", "overlap C"}));
  ASSERT_EQ(run(2), kOk) << gemmltGetLastError();
  expectChanged({{2, 1}, {3, 2}});
}

// Between them they have every operand, in every form that changes its size.
std::vector<MatmulCase> casesWithEveryOperand() {
  std::vector<MatmulCase> cases;
  const auto add = [&](DataType input, int64_t k, int64_t batch,
                       const std::function<void(Problem&)>& change) {
    Problem problem =
        clients::packedProblem({input, input, DataType::f32, Math::f32}, kLayouts[2], 8, 4, k, batch);
    change(problem);
    clients::pack(problem);
    cases.push_back({problem, 2, 1});
  };
  for (const bool rowOrder : {false, true}) {
    add(DataType::f16, 16, 2, [&](Problem& p) {
      p.transposed = rowOrder;
      p.activation = Activation::relu;
      p.bias = Bias::perRow;
      p.scalars = Scalars::alphaVector;
      p.scaleA = p.scaleB = Scale::vector;
      p.aux = p.amax = p.scaleC = p.scaleD = p.scaleAux = true;
    });
  }
  add(DataType::f16, 16, 1, [](Problem& p) {
    p.activation = Activation::geluGradient;
    p.bias = Bias::gradientOfD;
    p.scalars = Scalars::device;
    p.aux = true;
  });
  add(DataType::f16, 16, 3, [](Problem& p) {
    p.scalars = Scalars::device;
    p.alphaPerBatch = p.betaPerBatch = true;
  });
  add(DataType::f16, 16, 1, [](Problem& p) { p.bias = Bias::gradientOfB; });
  add(DataType::f16, 8, 2, [](Problem& p) { p.swizzledA = p.swizzledB = true; });
  for (const Scale scale : {Scale::vector128, Scale::block128})
    add(DataType::e4m3, 256, 2, [&](Problem& p) { p.scaleA = p.scaleB = scale; });
  add(DataType::e4m3, 256, 2, [](Problem& p) {
    p.scaleA = p.scaleB = Scale::vector128;
    p.scaleStridesA = {3, 1};
    p.scaleStridesB = {1, 7};
  });
  for (const Scale scale : {Scale::mx, Scale::mxSwizzled})
    add(DataType::e2m1, 64, 2, [&](Problem& p) { p.scaleA = p.scaleB = scale; });
  // Zero points, and the gap before them, count as part of the scales.
  for (const Scale scale : {Scale::bf16Per64, Scale::bf16Per32Zp, Scale::ue4m3Per16, Scale::mx}) {
    add(DataType::bf16, 96, 2, [&](Problem& p) {
      p.types.a = formatOf(scale).type == DataType::bf16 ? DataType::i4 : DataType::e2m1;
      p.scaleA = scale;
      p.scaleB = Scale::vector;
    });
  }
  return cases;
}

// Each output in turn starts on the last word of each other operand, and then just behind it.
TEST_F(Overlap, OfAnyOutputWithAnyOperandIsRefusedToTheByte) {
  constexpr size_t kSlot = 16 << 10;
  constexpr size_t kWorkspaceBytes = 64;
  const OnDevice<std::byte> arena(queue, std::vector<std::byte>(kSlot * clients::kParts.size()));
  // The table stands for the workspace.
  constexpr Part kWorkspace = Part::table;
  for (const MatmulCase& matmul : casesWithEveryOperand()) {
    const auto sizeOf = [&](Part part) {
      return part == kWorkspace ? kWorkspaceBytes : matmul.storage(part).bytes();
    };
    for (const Part output : clients::kParts) {
      if (sizeOf(output) == 0 || (output != kWorkspace && !matmul.writes(output))) continue;
      for (const Part other : clients::kParts) {
        if (other == output || sizeOf(other) == 0) continue;
        SCOPED_TRACE(fmt::format("{} on {}, with types {}", nameOf(output), nameOf(other),
                                 nameOf(matmul.problem.types)));
        const auto runAt = [&](size_t offset) {
          clients::MatmulMemory memory;
          for (const Part part : clients::kParts)
            memory[part] = arena.bytes() + kSlot * static_cast<size_t>(part);
          memory[output] = memory[other] + offset;
          memory.workspace = {memory[kWorkspace], kWorkspaceBytes};
          return multiply(matmul, memory);
        };
        EXPECT_TRUE(failed(runAt(sizeOf(other) - 4), kInvalid, {"must not overlap"}));
        // Not every target has these types and orders.
        const gemmltStatus_t beside = runAt(sizeOf(other));
        EXPECT_TRUE(beside == kOk || beside == kUnsupported) << gemmltGetLastError();
      }
    }
  }
  queue.synchronize();
}

TEST_F(Overlap, WithTheOperandThatAGradientSumsIsRefusedWithoutAProductOrAD) {
  for (const int64_t n : {2, 0}) {
    MatmulCase matmul{clients::packedProblem(kF32, {}, 2, n, 2), 0, 0};
    matmul.problem.bias = Bias::gradientOfA;
    EXPECT_TRUE(failed(multiply(matmul, {{.a = at(0), .d = at(8), .bias = at(3)}}), kInvalid,
                       {"the bias gradient is", "overlap A"}));
  }
  expectChanged({});
}

constexpr size_t kUniverse = 1024;

std::bitset<kUniverse> bytesIn(const Region& region) {
  std::bitset<kUniverse> bytes;
  for (uint64_t matrix = 0; matrix < region.matrices.count; ++matrix) {
    for (uint64_t column = 0; column < region.columns.count; ++column) {
      for (uint64_t byte = 0; byte < region.run; ++byte)
        bytes.set(region.first + matrix * region.matrices.stride + column * region.columns.stride + byte);
    }
  }
  return bytes;
}

// Half of the strides are multiples of one leading dimension, as they are in slices of a tensor.
Region randomRegion(clients::Random& random, int64_t mostRepeats) {
  const auto repeat = [&] {
    return Region::Repeat{
        static_cast<uint64_t>(1 + random.below(mostRepeats)),
        static_cast<uint64_t>(random.below(2) == 0 ? 24 * random.below(3) : random.below(80))};
  };
  Region region = Region::of("a region", &random, 1 + random.below(5), repeat(), repeat());
  region.first = 1 + random.below(150);
  return region;
}

TEST(Regions, ShareAByteExactlyIfListingTheirBytesSaysSo) {
  clients::Random random = randomOfTest();
  for (int trial = 0; trial < 50'000; ++trial) {
    const Region one = randomRegion(random, 5);
    const Region other = randomRegion(random, 5);
    ASSERT_EQ(shareAByte(one, other), (bytesIn(one) & bytesIn(other)).any()) << "in trial " << trial;
  }
}

TEST(Regions, OfAGroupShareAByteOnTheDeviceExactlyIfTheyDoOnTheHost) {
  clients::Random random = randomOfTest();
  const auto draw = [&] {
    const uint64_t run = 1 + random.below(4);
    return Region::of("", &random, run, {static_cast<uint64_t>(1 + random.below(6)), run + random.below(6)});
  };
  const auto runsOf = [](const Region& region) {
    return support::ColumnRuns{region.first, region.run, region.columns.stride, region.end()};
  };
  for (int trial = 0; trial < 50'000; ++trial) {
    const Region one = draw();
    Region other = draw();
    other.first += random.below(60) - 30;
    ASSERT_EQ(support::shareAByte(runsOf(one), runsOf(other)), shareAByte(one, other))
        << "in trial " << trial;
  }
}

TEST(Regions, AmongManyAreRefusedExactlyIfSomePairIs) {
  clients::Random random = randomOfTest();
  std::set<bool> outcomes;
  for (int trial = 0; trial < 3000; ++trial) {
    std::array<Region, 4> written{};
    std::array<Region, 2> read{};
    std::bitset<kUniverse> taken;
    bool clash = false;
    for (Region& region : written) {
      region = randomRegion(random, 2);
      clash |= (taken & bytesIn(region)).any();
      taken |= bytesIn(region);
    }
    for (Region& region : read) clash |= (taken & bytesIn(region = randomRegion(random, 2))).any();
    ASSERT_TRUE(mentions(refusalOf([&] { refuseOverlapsAmongMany(written, read); }),
                         {clash ? "overlap" : "accepted"}))
        << "in trial " << trial;
    outcomes.insert(clash);
  }
  EXPECT_EQ(outcomes.size(), 2);
}

}  // namespace
}  // namespace gemmlt::test
