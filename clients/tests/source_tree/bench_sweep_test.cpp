// Sweeps on the bench's command line, their charts, and the names of GPUs.
#include "clients/bench/canvas.hpp"
#include "clients/tests/source_tree/program_test.hpp"
#include "clients/workloads/sweeps.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using BenchSweep = test::ProgramTest;
using BenchOfAnAbsentGpu = test::SimulatedProgramTest;

std::string valuesOf(std::string_view text) {
  Fields flags;
  flags.set("n", text);
  std::string values;
  for (const Fields& fields : sweepsOf(flags)) values += *fields.find("n") + ' ';
  return values;
}

TEST(Sweeps, TakeEachValueOfAShortRangeAndRoundOnesOfALong) {
  EXPECT_EQ(valuesOf("1..4, 9,10..30..10"), "1 2 3 4 9 10 20 30 ");
  EXPECT_EQ(valuesOf("5..100"), "5 6 8 12 16 24 32 48 64 96 100 ");
  EXPECT_EQ(valuesOf("0..64"), "0 1 2 3 4 6 8 12 16 24 32 48 64 ");
  for (const char* text : {"9..1", "1..", "..9", "1..9..0", "1...9", "1..9.5", "1..2..3..4", "a..b"})
    EXPECT_TRUE(mentions(test::refusalOf([&] { valuesOf(text); }), {"-n has", text, "rising range"}));
  for (const char* text : {"1,024", "1,,2", "8,"})
    EXPECT_TRUE(mentions(test::refusalOf([&] { valuesOf(text); }), {"-n is", text, "no list"}));
  EXPECT_TRUE(mentions(test::refusalOf([] { valuesOf("1..2000000000..1"); }), {"limited to"}));
}

TEST_F(BenchSweep, RunsEveryCombinationAlsoOverAFile) {
  ASSERT_EQ(run("gemmlt-bench -r f32_r,bf16_r -m 8,16 -n 1..3 -k 8 -v"), 0) << output;
  EXPECT_EQ(countIn(output, "passed"), 12U);
  ASSERT_EQ(
      run("printf 'gemmlt-bench -m 8\\ngemmlt-bench -m 9\\n' | gemmlt-bench --yaml - -n 16,384 --explain"),
      0);
  EXPECT_TRUE(mentions(output, {"8x16x", "8x384x", "9x16x", "9x384x", "list of two sizes"}));
  EXPECT_EQ(run("gemmlt-bench -n 1..4 -n 5"), 2);
}

TEST_F(BenchSweep, DrawsEveryProblemOfLayersThatLookAlikeOrHaveOneSize) {
  folder.write("tests", "Tests:\n- {M: 8, N: 0..3}\n- {M: 8, N: 1..3, lda: 9}\n- {M: 16, N: 2}\n");
  ASSERT_EQ(run("gemmlt-bench --yaml tests --plot chart"), 0) << output;
  EXPECT_EQ(countIn(folder.read("chart"), "<circle"), 7U);
  EXPECT_TRUE(mentions(folder.read("chart"), {"(tests:2)", "(tests:3)"}));
}

TEST_F(BenchSweep, ResizesALoggedProblemWithItsStrides) {
  ASSERT_EQ(
      run("GEMMLT_LOG_MASK=64 GEMMLT_LOG_FILE=log gemmlt-bench -r f8_r --d_type f32_r --transA T -n 4,8 "
          "--scaleA 2005 --scaleB 2004 --scaleB_block_stride 8"),
      0);
  ASSERT_EQ(run("gemmlt-bench --yaml log -n 20 --batch_count 1,2 -v"), 0) << output;
  EXPECT_EQ(countIn(output, "passed"), 2U);
}

TEST(Axes, SpaceEqualRatiosEquallyWhenLogarithmic) {
  const Axis axis = Axis::logarithmic(2, 1, 3000, 0, 120);
  EXPECT_EQ(axis.ticks().back(), 4096);
  EXPECT_NEAR(axis(64), 60, 1e-9);
  EXPECT_NEAR(Axis::linear(0, 3000, 0, 120)(1500), 60, 1e-9);
}

TEST_F(BenchOfAnAbsentGpu, PlotsALineForEachLayerUnderItsRoofline) {
  ASSERT_EQ(
      run("gemmlt-bench --gpu mi300x -r bf16_r --transA T -m 4096,14336 -k 4096 -n 1..4096 --plot chart"), 0)
      << output;
  const std::string chart = folder.read("chart");
  EXPECT_TRUE(mentions(chart, {"not measured", ">bf16 TN 4096xnx4096<", ">bf16 TN 14336xnx4096<",
                               ">roofline<", ">TFLOP/s<", ">GB/s", ">2<", ">2048<"}));
  // Each problem has a dot, and one more if memory bounds it.
  EXPECT_EQ(countIn(chart, "<circle"), 48 + countIn(output, "GB/s"));
  EXPECT_GT(countIn(output, "GB/s"), 20U);
  EXPECT_GT(countIn(output, "TFLOP/s"), 10U);
}

TEST_F(BenchOfAnAbsentGpu, GoesByTheNamesThatPeopleType) {
  for (const char* name :
       {"MI300X", "gfx942", "'AMD Instinct MI325X'", "mi-300x", "gfx942:sramecc+:xnack-", "'MI300X OAM'"}) {
    ASSERT_EQ(run(fmt::format("gemmlt-bench --gpu {}", name)), 0) << output;
    EXPECT_TRUE(mentions(output, {"(gfx942, 304 compute units)"}));
  }
  const auto timeOn = [&](std::string_view name) {
    run(fmt::format(
        "gemmlt-bench --gpu {} --transA T -m 65536 -n 1 -k 8192 --plot chart | awk 'NR == 2 {{ print $4 }}'",
        name));
    return std::stod(output);
  };
  EXPECT_LT(timeOn("mi325x"), 0.95 * timeOn("mi300x"));
  EXPECT_EQ(run("gemmlt-bench --gpu mi400"), 2);
  EXPECT_TRUE(mentions(output, {"mi325x", "gfx942"}));
}

TEST_F(BenchSweep, NamesTheNearestTypesThatItHas) {
  EXPECT_EQ(run("gemmlt-bench --a_type bf16_r --b_type bf16_r --d_type f16_r"), 3);
  EXPECT_TRUE(
      mentions(output, {"nearest is --a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r"}));
  EXPECT_EQ(run("gemmlt-bench -r i8_r --d_type f64_r"), 3);
  EXPECT_TRUE(mentions(output, {"nearest is --a_type i8_r --b_type i8_r --c_type f32_r"}));
}

}  // namespace
}  // namespace gemmlt::clients
