// Places random matrices in registers as AMD's tables say, and checks where the product lands.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include "kernels/common/formats.hpp"
#include "python-free-tools/sim/opcodes/narrow_float.hpp"
#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

using enum Architecture;
using enum DataType;

struct Place {
  char matrix;
  int block, row, column, lane, bit;  // Bits count through an operand's registers.
};

struct Case {
  Architecture architecture;
  std::string mnemonic;
  DataType a;
  DataType b = a;
  std::string modifiers{};
  // The bytes of v14 and v15 that scale A and B, if any do.
  std::optional<std::array<int, 2>> scaleBytes{};
};

uint64_t encode(DataType type, double value) {
  const auto real = static_cast<float>(value);
  if (isNarrowFloat(type)) return NarrowFormat::of(type).encode(real);
  if (type == f16) return Half(real).bits;
  if (type == bf16) return BFloat16(real).bits;
  if (type == f32) return std::bit_cast<uint32_t>(real);
  if (type == f64) return std::bit_cast<uint64_t>(value);
  return static_cast<uint32_t>(static_cast<int>(value));
}

void expectProduct(const Case& instruction, const std::vector<Place>& places) {
  SCOPED_TRACE(instruction.mnemonic + instruction.modifiers);
  const DataType sum = instruction.a == f64 ? f64 : instruction.a == i8 ? i32 : f32;
  const std::map<char, int> firstRegister{{'A', 0}, {'B', 16}, {'D', 32}};
  Bench bench(instruction.architecture);
  for (int reg = 0; reg < 64; ++reg) bench.v(reg).fill(0);

  std::mt19937 random(places.size());
  std::map<char, std::array<std::array<std::array<double, 128>, 128>, 4>> values;
  std::map<char, int> registers;
  int depth = 0;
  for (const Place& place : places) {
    const DataType type = place.matrix == 'D' ? sum : place.matrix == 'A' ? instruction.a : instruction.b;
    const int range = isNarrowFloat(type) ? 4 : 100;
    const int value = static_cast<int>(random() % (2 * range + 1)) - range;
    values[place.matrix][place.block][place.row][place.column] = value;
    const uint64_t bits = encode(type, value);
    for (int i = 0, at = place.bit; i < bitsOf(type); ++i, ++at)
      bench.v(firstRegister.at(place.matrix) + at / 32)[place.lane] |= (bits >> i & 1) << at % 32;
    registers[place.matrix] = std::max(registers[place.matrix], ceilDiv(place.bit + bitsOf(type), 32));
    if (place.matrix == 'B') depth = std::max(depth, place.row + 1);
  }
  ASSERT_GT(depth, 0);
  if (instruction.architecture == gfx11) {
    for (int reg = 0; reg < firstRegister.at('D'); ++reg)
      std::copy_n(bench.v(reg).begin(), 16, &bench.v(reg)[16]);
  }
  for (const int reg : {14, 15}) {
    for (uint32_t& word : bench.v(reg)) word = 0x7E7E7E7E + (random() & 0x03030303);
  }
  // The scale of line i and block b is in lane i + M * b, where M * K is 2048.
  const auto scaleOf = [&](int operand, int line, int k) {
    if (!instruction.scaleBytes) return 1.0F;
    return decodeUe8m0(bench.v(14 + operand)[line + 2048 / depth * (k / 32)] >>
                       8 * instruction.scaleBytes->at(operand));
  };

  bench.run(compose("{} v[64:{}], v[0:{}], v[16:{}], v[32:{}]{}", instruction.mnemonic, 63 + registers['D'],
                    registers['A'] - 1, 15 + registers['B'], 31 + registers['D'], instruction.modifiers));
  const auto &a = values['A'], &b = values['B'];
  for (const auto& [matrix, block, i, j, lane, bit] : places) {
    if (matrix != 'D') continue;
    double expected = values['D'][block][i][j];
    for (int k = 0; k < depth; ++k)
      expected += a[block][i][k] * scaleOf(0, i, k) * b[block][k][j] * scaleOf(1, j, k);
    uint64_t actual = bench.v(64 + bit / 32)[lane];
    if (sum == f64) actual |= uint64_t{bench.v(65 + bit / 32)[lane]} << 32;
    ASSERT_EQ(actual, encode(sum, expected)) << "at " << i << ", " << j;
  }
}

std::vector<Place> readTable(const Case& instruction) {
  const Architecture architecture = instruction.architecture;
  const char* family = architecture == gfx90a ? "cdna2-" : architecture == gfx12 ? "rdna4-" : "cdna3-";
  std::ifstream table(GEMMLT_MATRIX_LAYOUTS);
  std::vector<Place> places;
  for (std::string line; std::getline(table, line);) {
    std::string name, laneBits, placeBits;
    char matrix = 0;
    std::istringstream(line) >> name >> matrix >> laneBits >> placeBits;
    if (name != family + instruction.mnemonic) continue;
    const int width = matrix == 'D' ? std::max(32, bitsOf(instruction.a)) : bitsOf(instruction.a);
    const std::string bits = laneBits + placeBits;
    const int lanes = 1 << laneBits.size() / 2;
    for (int element = 0; element < 1 << bits.size() / 2; ++element) {
      std::map<char, int> index;
      for (size_t i = 0; i < bits.size(); i += 2)
        index[bits[i]] |= (element >> i / 2 & 1) << (bits[i + 1] - '0');
      places.push_back(
          {matrix, index['b'], index['r'], index['c'], element % lanes, element / lanes * width});
    }
  }
  return places;
}

TEST(MatrixLayouts, AgreeWithAmdsTables) {
  std::vector<Case> cases{{gfx942, "v_mfma_f32_16x16x16_f16", f16},
                          {gfx942, "v_mfma_f32_32x32x8_f16", f16},
                          {gfx942, "v_mfma_f32_16x16x16_bf16", bf16},
                          {gfx942, "v_mfma_f32_32x32x8_bf16", bf16},
                          {gfx942, "v_mfma_f32_16x16x4_f32", f32},
                          {gfx942, "v_mfma_f32_32x32x2_f32", f32},
                          {gfx942, "v_mfma_f32_16x16x8_xf32", f32},
                          {gfx942, "v_mfma_f32_32x32x4_xf32", f32},
                          {gfx942, "v_mfma_f64_16x16x4_f64", f64},
                          {gfx942, "v_mfma_f64_4x4x4_4b_f64", f64},
                          {gfx942, "v_mfma_i32_16x16x32_i8", i8},
                          {gfx942, "v_mfma_i32_32x32x16_i8", i8},
                          {gfx90a, "v_mfma_f64_16x16x4f64", f64},
                          {gfx90a, "v_mfma_f64_4x4x4f64", f64},
                          {gfx12, "v_wmma_f32_16x16x16_f16", f16},
                          {gfx12, "v_wmma_f32_16x16x16_bf16", bf16},
                          {gfx12, "v_wmma_i32_16x16x16_iu8", i8, i8, " neg_lo:[1,1,0]"}};
  const std::array<std::tuple<const char*, DataType, DataType>, 2> bytes{
      {{"_fp8", e4m3, e4m3Fnuz}, {"_bf8", e5m2, e5m2Fnuz}}};
  for (const auto& [nameA, a, fnuzA] : bytes) {
    for (const auto& [nameB, b, fnuzB] : bytes) {
      const std::string pair = std::string(nameA) + nameB;
      cases.push_back({gfx12, "v_wmma_f32_16x16x16" + pair, a, b});
      for (const char* shape : {"v_mfma_f32_16x16x32", "v_mfma_f32_32x32x16"}) {
        cases.push_back({gfx942, shape + pair, fnuzA, fnuzB});
        cases.push_back({gfx950, shape + pair, a, b});
      }
    }
  }
  for (const Case& instruction : cases) expectProduct(instruction, readTable(instruction));
}

TEST(MatrixLayouts, FollowThePublishedRuleOnGfx11) {
  for (const Case& instruction :
       {Case{gfx11, "v_wmma_f32_16x16x16_f16", f16}, Case{gfx11, "v_wmma_f32_16x16x16_bf16", bf16},
        Case{gfx11, "v_wmma_i32_16x16x16_iu8", i8, i8, " neg_lo:[1,1,0]"}}) {
    std::vector<Place> places;
    for (int i = 0; i < 16; ++i) {
      for (int j = 0; j < 16; ++j) {
        places.push_back({'A', 0, i, j, i, j * bitsOf(instruction.a)});
        places.push_back({'B', 0, i, j, j, i * bitsOf(instruction.b)});
        places.push_back({'D', 0, i, j, 16 * (i % 2) + j, i / 2 * 32});
      }
    }
    expectProduct(instruction, places);
  }
}

// CDNA's published rule: runs of consecutive k go to the groups of M lanes in turn.
std::vector<Place> placesByRule(int m, int depth, DataType a, DataType b) {
  const int groups = kMaxLanes / m;
  std::vector<Place> places;
  for (int i = 0; i < m; ++i) {
    for (const auto& [matrix, type] : {std::pair('A', a), std::pair('B', b)}) {
      const int run = bitsOf(type) == 8 ? std::min(16, depth / groups) : depth / groups;
      for (int k = 0; k < depth; ++k) {
        places.push_back({matrix, 0, matrix == 'A' ? i : k, matrix == 'A' ? k : i, i + m * (k / run % groups),
                          (k / (run * groups) * run + k % run) * bitsOf(type)});
      }
    }
    for (int j = 0; j < m; ++j)
      places.push_back({'D', 0, i, j, j + m * (i / 4 % groups), 32 * (i / (4 * groups) * 4 + i % 4)});
  }
  return places;
}

TEST(MatrixLayouts, WithoutTablesFollowThePublishedRule) {
  const auto expectRule = [](const Case& instruction, int m, int depth) {
    expectProduct(instruction, placesByRule(m, depth, instruction.a, instruction.b));
  };
  expectRule({gfx950, "v_mfma_f32_16x16x32_f16", f16}, 16, 32);
  expectRule({gfx950, "v_mfma_f32_32x32x16_f16", f16}, 32, 16);
  expectRule({gfx950, "v_mfma_f32_16x16x32_bf16", bf16}, 16, 32);
  expectRule({gfx950, "v_mfma_f32_32x32x16_bf16", bf16}, 32, 16);
  expectRule({gfx950, "v_mfma_i32_16x16x64_i8", i8}, 16, 64);
  expectRule({gfx950, "v_mfma_i32_32x32x32_i8", i8}, 32, 32);
  expectRule({gfx90a, "v_mfma_i32_16x16x16i8", i8}, 16, 16);
  expectRule({gfx90a, "v_mfma_i32_32x32x8i8", i8}, 32, 8);

  constexpr std::array kFormats{e4m3, e5m2, e2m3, e3m2, e2m1};
  for (int pair = 0; pair < 25; ++pair) {
    const int a = pair / 5, b = pair % 5, byteA = pair % 4, byteB = pair / 4 % 4;
    const std::string formats = compose(" cbsz:{} blgp:{}", a, b);
    const std::string scales = compose(", v14, v15 op_sel:[{},{},0] op_sel_hi:[{},{},0]", byteA % 2,
                                       byteB % 2, byteA / 2, byteB / 2);
    for (const int m : {16, 32}) {
      const std::string shape = compose("f32_{0}x{0}x{1}_f8f6f4", m, 2048 / m);
      expectRule(
          {gfx950, "v_mfma_scale_" + shape, kFormats[a], kFormats[b], scales + formats, {{byteA, byteB}}}, m,
          2048 / m);
      if (a == 1) expectRule({gfx950, "v_mfma_" + shape, kFormats[a], kFormats[b], formats}, m, 2048 / m);
    }
  }
}

TEST(MatrixScales, CancelAtTheirExtremesAndSpreadNan) {
  const auto productWith = [](uint32_t scaleA, uint32_t scaleB) {
    Bench bench(gfx950);
    for (int reg = 0; reg < 4; ++reg) bench.v(reg).fill(0x77777777);  // Sixes.
    bench.v(4).fill(scaleA);
    bench.v(5).fill(scaleB);
    bench.run(
        "v_mfma_scale_f32_16x16x128_f8f6f4 v[8:11], v[0:3], v[0:3], 0, v4, v5 op_sel_hi:[0,0,0] "
        "cbsz:4 blgp:4");
    return std::bit_cast<float>(bench.v(8)[0]);
  };
  EXPECT_EQ(productWith(254, 0), 128 * 36);
  EXPECT_EQ(productWith(254, 254), INFINITY);
  EXPECT_EQ(productWith(0, 0), 0);
  EXPECT_TRUE(std::isnan(productWith(127, 255)));
}

// The two were written apart, so each checks the other.
template <class Float>
void expectKernelsFormat(DataType type) {
  const NarrowFormat format = NarrowFormat::of(type);
  for (uint32_t code = 0; code < 2 * Float::kSign; ++code) {
    const float value = Float::value(code);
    EXPECT_TRUE(value == format.decode(code) || (std::isnan(value) && std::isnan(format.decode(code))))
        << code;
    const float tie = (value + Float::value(code + 1)) / 2;
    if (Float::kBits != 8 || !std::isfinite(tie) || code == 0x7F || code == 0xFF) continue;
    for (const float input : {value, std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)})
      EXPECT_EQ(Float::code(input), format.encode(input)) << input;
  }
}

TEST(MatrixInputs, IncludeEveryNarrowValue) {
  expectKernelsFormat<E4M3>(e4m3);
  expectKernelsFormat<E5M2>(e5m2);
  expectKernelsFormat<E4M3Fnuz>(e4m3Fnuz);
  expectKernelsFormat<E5M2Fnuz>(e5m2Fnuz);
  expectKernelsFormat<E2M3>(e2m3);
  expectKernelsFormat<E3M2>(e3m2);
  expectKernelsFormat<E2M1>(e2m1);
}

TEST(MatrixInputs, IncludeEveryHalfValue) {
  Bench bench(gfx942);
  for (int reg = 0; reg < 4; ++reg) bench.v(reg).fill(0);
  bench.v(2)[0] = Half(1.0F).bits;
  const Instruction multiply = decode("v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0", gfx942);
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    bench.v(0)[0] = bits;
    multiply.execute(*bench.wave);
    const auto expected = static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(bits)));
    const auto actual = std::bit_cast<float>(bench.v(4)[0]);
    ASSERT_TRUE(actual == expected || (std::isnan(actual) && std::isnan(expected))) << bits;
  }
}

TEST(MatrixInputs, AreZeroOnGfx90aIfSubnormal) {
  Bench bench(gfx90a);
  for (int reg = 0; reg < 4; ++reg) bench.v(reg).fill(0);
  bench.v(2)[0] = Half(1.0F).bits;
  for (const auto& [input, expected] : {std::pair(0x1p-14F, 0x1p-14F), std::pair(0x1p-15F, 0.0F)}) {
    bench.v(0)[0] = Half(input).bits;
    bench.run("v_mfma_f32_16x16x16f16 v[4:7], v[0:1], v[2:3], 0");
    EXPECT_EQ(std::bit_cast<float>(bench.v(4)[0]), expected);
  }
}

TEST(MatrixSums, AreZeroOnGfx90aIfSubnormal) {
  Bench bench(gfx90a);
  for (int reg = 0; reg < 4; ++reg) bench.v(reg).fill(0);
  bench.v(2)[0] = BFloat16(0x1p-26F).bits;
  for (const auto& [input, expected] : {std::pair(0x1p-100F, 0x1p-126F), std::pair(0x1p-101F, 0.0F)}) {
    bench.v(0)[0] = BFloat16(input).bits;
    bench.run("v_mfma_f32_16x16x16bf16_1k v[4:7], v[0:1], v[2:3], 0");
    EXPECT_EQ(std::bit_cast<float>(bench.v(4)[0]), expected);
  }
}

TEST(PackedHalves, MultiplyWithTheirSubnormals) {
  const auto pair = [](float low, float high) { return Half(low).bits | uint32_t{Half(high).bits} << 16; };
  Bench bench(gfx90a);
  bench.v(0).fill(pair(0x1p-24F, -64));
  bench.v(1).fill(pair(1024, 3));
  bench.run("v_pk_mul_f16 v2, v0, v1");
  EXPECT_EQ(bench.v(2)[0], pair(0x1p-14F, -192));
  bench.run("v_pk_mul_f16 v0, v0, v1 op_sel_hi:[1,0]");
  EXPECT_EQ(bench.v(0)[0], pair(0x1p-14F, -INFINITY));
}

}  // namespace
}  // namespace gemmlt::sim
