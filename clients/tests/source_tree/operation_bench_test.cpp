// The convolution and the 3D transform in logs, the bench and tuning files.
#include "clients/tests/source_tree/program_test.hpp"

namespace gemmlt::test {
namespace {

using OperationBench = ProgramTest;
using SimulatedOperationBench = SimulatedProgramTest;

constexpr std::array kProblems{
    "-f conv --images 2 --height 9 --width 7 --channels 3 --filters 5 --filter_width 2 --stride_x 2 "
    "--dilation_y 2 --pad 1 --pad_right 3 -r bf16_r --d_type f32_r --alpha 0.5 --beta 2 --bias_vector "
    "--activation_type clamp --activation_arg2 6",
    "-f conv --height 4 --filter_size 1 --sm_count_target 1",
    "-f transform3d --side 5 --batch_count 3 --stride_d 130"};

TEST_F(OperationBench, EveryLogReplaysTheSameCall) {
  for (const char* problem : kProblems) {
    SCOPED_TRACE(problem);
    ASSERT_EQ(
        run(fmt::format("GEMMLT_LOG_MASK=32 gemmlt-bench {} 2>&1 | grep ^gemmlt-bench | uniq", problem)), 0);
    const std::string line = output;
    ASSERT_TRUE(mentions(line, {"--function"}));
    for (const int mask : {0, 32, 64, 128}) {  // Without a log, the bench reads its own columns.
      const std::string record = fmt::format("GEMMLT_LOG_MASK={} gemmlt-bench {} -i 1 -j 0", mask, problem);
      ASSERT_EQ(run(record + (mask == 0 ? " > log" : " 2>&1 | grep solution_index > log")), 0) << output;
      ASSERT_EQ(run("GEMMLT_LOG_MASK=32 gemmlt-bench --yaml log -v"), 0) << output;
      EXPECT_TRUE(mentions(output, {line, "f64: passed"})) << "mask " << mask;
    }
  }
}

TEST_F(OperationBench, ImpossibleGeometriesAreBadInput) {
  EXPECT_EQ(run("gemmlt-bench -f conv --height 2"), 2);
  EXPECT_TRUE(mentions(output, {"the output is empty"}));
  EXPECT_EQ(run("gemmlt-bench -f conv --stride 0"), 2);
  EXPECT_TRUE(mentions(output, {"--stride"}));
  EXPECT_EQ(run("gemmlt-bench -f transform3d -k 33"), 2);
  EXPECT_TRUE(mentions(output, {"from 1 to 32"}));
  EXPECT_EQ(run("gemmlt-bench -f conv -r f32_r"), 3);
  EXPECT_EQ(run("gemmlt-bench --compare cudnn --suite resnet50"), 2);
  EXPECT_TRUE(mentions(output, {"cuDNN cannot run on this device"}));
}

TEST_F(OperationBench, ExplainsTheSuites) {
  ASSERT_EQ(run("gemmlt-bench --suite resnet50 --explain"), 0) << output;
  EXPECT_EQ(countIn(output, "Not ranked"), 23);
  EXPECT_EQ(countIn(output, "_CONV\n"), 11);  // The others are matmuls.
  ASSERT_EQ(run("gemmlt-bench --suite transform3d --group main --explain"), 0) << output;
  EXPECT_EQ(countIn(output, "_T3D\n"), 2);
}

TEST_F(OperationBench, TheCatalogRefusesATransformKernelThatCannotBeBuilt) {
  for (const auto& [target, keys, cause] : {std::array{"gfx942", "side: 12, waves: 4", "16 or 20"},
                                            {"gfx1201", "side: 16, waves: 4", "needs general"},
                                            {"sm_90a", "side: 10, waves: 2", "multiple of 4"},
                                            {"sm_90a", "side: 8, waves: 9", "only 8 slabs"}}) {
    folder.write(
        "gpu.yaml",
        fmt::format("format: 1\nname: gpu\ntarget: {}\nmodel: {{source: none}}\n"
                    "hardware: {{compute_units: 1, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1, "
                    "flops_per_cycle: {{D: 1}}}}\nkernels: [{{family: transform3d, types: D, {}}}]\n",
                    target, keys));
    EXPECT_NE(
        run(fmt::format("gemmlt-catalog build {} --source . --logic . --output out --cache cache", target)),
        0);
    EXPECT_TRUE(mentions(output, {"gpu.yaml:6", cause}));
  }
}

// The second layer is the same matmul as the first, so only the geometry tells their rows apart.
TEST_F(SimulatedOperationBench, ATuningRowAppliesToItsOwnProblemAlone) {
  const std::string layer = "-f conv --height 6 --channels 8 --filters 16 ";
  for (const auto& [tuned, other] :
       {std::pair<std::string, std::string>(layer + "--pad_top 1", layer + "--pad_bottom 1"),
        {layer + "--filter_size 1", "-m 16 -n 36 -k 8 --transA T"},
        {"-f transform3d -k 4 --batch_count 9", "-m 4 -n 4 -k 4 --batch_count 9 -r f64_r"}}) {
    SCOPED_TRACE(tuned);
    ASSERT_EQ(run("rm -f rows"), 0);
    ASSERT_EQ(simulate(fmt::format("gemmlt-bench {} --requested_solution 1 --grid 7 --splitk 1", tuned),
                       "GEMMLT_TUNING_FILE=rows"),
              0)
        << output;
    for (const std::string& problem : {tuned, other}) {
      ASSERT_EQ(
          simulate("gemmlt-bench --print_kernel_info -v " + problem, "GEMMLT_TUNING_OVERRIDE_FILE=rows"), 0)
          << output;
      EXPECT_EQ(countIn(output, "split:    7, 1"), problem == tuned ? 1 : 0) << output;
    }
  }
}

TEST_F(SimulatedOperationBench, TheTransformIsHeldAgainstThreeMatmulsAndACopy) {
  ASSERT_EQ(simulate("gemmlt-bench --compare hipblaslt -f transform3d --side 6 --batch_count 2"), 0)
      << output;
  EXPECT_TRUE(mentions(output, {"three batched calls of hipBLASLt", "plain copy", "% of that", "_T3D"}));
  EXPECT_EQ(countIn(output, "left out"), 0) << output;
}

}  // namespace
}  // namespace gemmlt::test
