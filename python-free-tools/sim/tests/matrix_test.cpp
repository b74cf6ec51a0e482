// Places random matrices in registers as AMD's tables say, and checks where the product lands.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

#include "kernels/common/formats.hpp"
#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

using enum Architecture;
using enum DataType;

struct Place {
  char matrix;
  int row, column, lane, reg, bit;
};

struct Case {
  Architecture architecture;
  std::string mnemonic;
  DataType input;
  std::string table;  // The start of its file's name.
  const char* modifiers = "";
};

uint64_t bitsOf(DataType type, int value) {
  const auto real = static_cast<float>(value);
  if (type == f16) return Half(real).bits;
  if (type == bf16) return BFloat16(real).bits;
  if (type == f32) return std::bit_cast<uint32_t>(real);
  if (type == f64) return std::bit_cast<uint64_t>(double{real});
  return type == i8 ? static_cast<uint8_t>(value) : static_cast<uint32_t>(value);
}

void expectProduct(const Case& instruction, const std::vector<Place>& places) {
  const DataType sum = instruction.input == f64 ? f64 : instruction.input == i8 ? i32 : f32;
  const std::map<char, int> firstRegister{{'A', 0}, {'B', 16}, {'D', 32}};
  Bench bench(instruction.architecture);
  const auto bytesAt = [&](const Place& place, int first, int byte) {
    return reinterpret_cast<uint8_t*>(&bench.v(first + place.reg + byte / 4)[place.lane]) + place.bit / 8 +
           byte % 4;
  };

  std::mt19937 random(places.size());
  std::map<std::tuple<char, int, int>, int> values;
  std::map<char, int> registers;
  int depth = 0;
  for (const Place& place : places) {
    const DataType type = place.matrix == 'D' ? sum : instruction.input;
    const int value = values[{place.matrix, place.row, place.column}] =
        static_cast<int>(random() % 201) - 100;
    for (int byte = 0; byte < bytesOf(type); ++byte) {
      *bytesAt(place, firstRegister.at(place.matrix), byte) = bitsOf(type, value) >> 8 * byte;
    }
    registers[place.matrix] = std::max(registers[place.matrix], place.reg + ceilDiv(bytesOf(type), 4));
    if (place.matrix == 'B') depth = std::max(depth, place.row + 1);
  }
  ASSERT_GT(depth, 0);

  bench.run(compose("{} v[64:{}], v[0:{}], v[16:{}], v[32:{}]{}", instruction.mnemonic, 63 + registers['D'],
                    registers['A'] - 1, 15 + registers['B'], 31 + registers['D'], instruction.modifiers));
  for (const Place& place : places) {
    if (place.matrix != 'D') continue;
    int expected = values.at({'D', place.row, place.column});
    for (int k = 0; k < depth; ++k)
      expected += values.at({'A', place.row, k}) * values.at({'B', k, place.column});
    uint64_t actual = 0;
    for (int byte = 0; byte < bytesOf(sum); ++byte) actual |= uint64_t{*bytesAt(place, 64, byte)} << 8 * byte;
    ASSERT_EQ(actual, bitsOf(sum, expected))
        << instruction.mnemonic << " at " << place.row << ", " << place.column;
  }
}

TEST(MatrixLayouts, AgreeWithAmdsTables) {
  const std::filesystem::path folder = GEMMLT_MATRIX_LAYOUTS;
  if (!exists(folder))
    GTEST_SKIP() << "AMD's layout tables are not in " << folder << " (CMake's GEMMLT_MATRIX_LAYOUTS)";
  const std::vector<Case> cases{{gfx942, "v_mfma_f32_16x16x16_f16", f16, "cdna3"},
                                {gfx942, "v_mfma_f32_32x32x8_f16", f16, "cdna3"},
                                {gfx942, "v_mfma_f32_16x16x16_bf16", bf16, "cdna3"},
                                {gfx942, "v_mfma_f32_32x32x8_bf16", bf16, "cdna3"},
                                {gfx942, "v_mfma_f32_16x16x4_f32", f32, "cdna3"},
                                {gfx942, "v_mfma_f32_16x16x8_xf32", f32, "cdna3"},
                                {gfx942, "v_mfma_f64_16x16x4_f64", f64, "cdna3"},
                                {gfx942, "v_mfma_i32_16x16x32_i8", i8, "cdna3"},
                                {gfx90a, "v_mfma_f64_16x16x4f64", f64, "cdna2"},
                                {gfx12, "v_wmma_f32_16x16x16_f16", f16, "rdna4"},
                                {gfx12, "v_wmma_f32_16x16x16_bf16", bf16, "rdna4"},
                                {gfx12, "v_wmma_i32_16x16x16_iu8", i8, "rdna4", " neg_lo:[1,1,0]"}};
  for (const Case& instruction : cases) {
    std::ifstream table(folder / (instruction.table + "-" + instruction.mnemonic + ".csv"));
    std::vector<Place> places;
    for (std::string line; std::getline(table, line);) {
      std::replace(line.begin(), line.end(), ',', ' ');
      std::istringstream fields(line);
      Place place{};
      int block = 0;
      fields >> place.matrix >> block >> place.row >> place.column >> place.lane >> place.reg >> place.bit;
      if (fields) places.push_back(place);
    }
    SCOPED_TRACE(instruction.mnemonic);
    expectProduct(instruction, places);
  }
}

// The tables predate gfx950, whose instructions hold eight consecutive k in each lane.
TEST(MatrixLayouts, OfGfx950FollowTheDocumentedRule) {
  std::vector<Place> places;
  for (int i = 0; i < 16; ++i) {
    for (int k = 0; k < 32; ++k) {
      places.push_back({'A', i, k, i + 16 * (k / 8), k % 8 / 2, k % 2 * 16});
      places.push_back({'B', k, i, i + 16 * (k / 8), k % 8 / 2, k % 2 * 16});
    }
    for (int j = 0; j < 16; ++j) places.push_back({'D', i, j, j + 16 * (i / 4), i % 4, 0});
  }
  expectProduct({gfx950, "v_mfma_f32_16x16x32_f16", f16, ""}, places);
  expectProduct({gfx950, "v_mfma_f32_16x16x32_bf16", bf16, ""}, places);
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

}  // namespace
}  // namespace gemmlt::sim
