// gemmlt-test as a program: its options, and the bench lines that it prints.
#include "clients/tests/source_tree/program_test.hpp"
#include "clients/workloads/workload.hpp"

namespace gemmlt::test {
namespace {

using Suite = ProgramTest;

TEST_F(Suite, AFailuresLineFailsAlikeWhenPastedIntoAShell) {
  EXPECT_EQ(
      run(fmt::format("{} gemmlt-test --gtest_filter=Matmul.BiasGradientsOfFew* > report", kFaultyMatmul)),
      1);
  EXPECT_TRUE(mentions(folder.read("report"), {"D(5, 0)"}));
  ASSERT_EQ(run("grep -m 1 '^ *gemmlt-bench ' report > line"), 0);
  EXPECT_EQ(run(fmt::format("{} sh line", kFaultyMatmul)), 1);
  EXPECT_TRUE(mentions(output, {"D(5, 0)"}));
  EXPECT_EQ(run("sh line"), 0) << output;
}

TEST_F(Suite, TheSeedAndItsNumberDecideARandomProblem) {
  const auto cases = [&](std::string_view runs) {
    run(
        fmt::format("for options in {}; do gemmlt-test --gtest_filter=Random.* --print_cases $options; done"
                    " | grep ^gemmlt-bench | sort",
                    runs));
    return output;
  };
  const std::string nine = cases("'--gtest_random_seed=7 --problems=9'");
  EXPECT_GE(countIn(nine, "gemmlt-bench"), 9U);
  EXPECT_EQ(nine, cases("'--gtest_random_seed=7 --problems=8' '--gtest_random_seed=7 --problem=8'"));
  EXPECT_NE(nine, cases("'--gtest_random_seed=8 --problems=9'"));
  for (const char* option : {"--problems=many", "--cases=9"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-test {}", option)), 2);
    EXPECT_TRUE(mentions(output, {option, "--problems=COUNT"}));
  }
}

// No log shows the addresses of the aux matrix and the scales.
TEST(BenchOffsets, MoveEachPointer) {
  clients::Fields fields;
  for (const char* toggle : {"use_e", "bias_vector", "scaleA", "amaxD", "row_order_d"})
    fields.set(toggle, "1");
  fields.set("activation_type", "relu");
  int offset = 0;
  for (const char* part : {"a", "b", "c", "d", "e", "bias", "scales", "workspace"})
    fields.set(fmt::format("offset_{}", part), fmt::to_string(++offset));
  const clients::Request request = clients::resolve(fields);
  clients::Rig rig;
  const clients::MatmulMemory at =
      clients::Workload(rig, request, {clients::Initialization::zero, 0}).memory(0);
  std::vector<uintptr_t> bytes;
  // In row order, the caller's A is the case's B.
  for (const std::byte* address :
       {at.b, at.a, at.c, at.d, at.aux, at.bias, at.scaleB, at.amax, at.workspace.data()})
    bytes.push_back(reinterpret_cast<uintptr_t>(address) % 256);
  EXPECT_EQ(bytes, (std::vector<uintptr_t>{2, 4, 6, 8, 10, 12, 28, 28, 8}));

  fields.set("c_equal_d", "1");
  EXPECT_TRUE(mentions(refusalOf([&] { clients::resolve(fields); }), {"--offset_c and --offset_d"}));
  fields.set("b_type", "f4_r");
  fields.set("offset_b", "1");
  EXPECT_TRUE(mentions(refusalOf([&] { clients::resolve(fields); }), {"--offset_b", "whole bytes"}));
}

}  // namespace
}  // namespace gemmlt::test
