// Whatever describes a problem is run as it is written, or refused.
#include "clients/tests/source_tree/bench_input_support.hpp"
#include "clients/tests/source_tree/program_test.hpp"
#include "library/support/text.hpp"
#include "python-free-tools/tune/measurements.hpp"

namespace gemmlt::clients {
namespace {

using Misread = test::ProgramTest;

// The name of each problem, and its m.
std::string namesOf(std::string_view text) try {
  std::string names;
  for (const Request& request : parseRequests(text, "in"))
    names += fmt::format("{}={}; ", request.group, request.matmul.problem.m);
  return names;
} catch (const Error& error) {
  return error.what();
}

const std::string kTable = "name,transA,m,n,k\na,N,8,8,8\n";

TEST_F(Misread, ACellIsTextWhateverItHolds) {
  for (const auto& [cell, name] : std::initializer_list<std::array<std::string_view, 2>>{
           {"\"layer #2\"", "layer #2"},
           {"layer #2", "layer #2"},
           {"a # b", "a # b"},
           {"\"# b\"", "# b"},
           {"\"say \"\"hi\"\"\"", "say \"hi\""},
           {"\"two\nlines, \"\"or\"\"\nthree\"", "two lines, \"or\" three"},
           {"hipblaslt-bench -m 4", "hipblaslt-bench -m 4"}}) {
    EXPECT_EQ(namesOf(fmt::format("{}{},N,16,8,8\nc,N,32,8,8 # slow, too\n", kTable, cell)),
              fmt::format("a=8; {}=16; c=32; ", name));
  }
  EXPECT_EQ(namesOf("m,transA,name\n1,N,layer #2\n2,N,C:\\\n3,N,c\n"), "layer #2=1; C:\\=2; c=3; ");
  EXPECT_EQ(namesOf("name;transA;m\n5\" a;N;1\n6\" b;N;2\n \"c;d\" ;N;3\n"), "5\" a=1; 6\" b=2; c;d=3; ");
}

TEST_F(Misread, ARowThatDoesNotFitIsRefusedWhereverItIs) {
  for (const auto& [row, cause] : std::initializer_list<std::array<std::string_view, 2>>{
           {"b,N,1,024,8,8", "6 columns, but its header has 5"},
           {"b,,1,024,8,8", "6 columns"},
           {"b,N", "2 columns"},
           {"Total,,8,8,8", "a row of totals"},
           {"b;N;16;8;8", "1 columns"},
           {"b N 16 8 8", "1 columns"},
           {"\"b,N,16,8,8", "quote is not closed"},
           {"\"b,N,16,8,8\n\"c\",N,32,8,8\n\"d,N,64,8,8", "quote is not closed"},
           {"\"b,N,16,8,8\nc\"d\",N,32,8,8\ne\",N,64,8,8", "quote is not closed"},
           {"\"b,N,16,8,8\n\"c\" d\",N,32,8,8", "quote is not closed"},
           {"#2,N,16,8,8", "a row or a comment"}}) {
    EXPECT_TRUE(mentions(namesOf(fmt::format("{}Larger ones\n{}\n", kTable, row)), {"in:4: ", cause})) << row;
  }
  EXPECT_TRUE(mentions(namesOf("b,N,16,8,8\n" + kTable), {"in:1: ", "above its header"}));
  EXPECT_EQ(namesOf("Shapes,,,,\n" + kTable + "# b,N,4,8,8\nLlama 3\nc,N,16,8,8\n"), "a=8; c=16; ");
}

TEST_F(Misread, TheBenchsOwnSentencesAreNoRowsButACutRowIs) {
  ASSERT_EQ(run("for m in 8 9; do gemmlt-bench -m $m -v --print_kernel_info; done"), 0);
  EXPECT_EQ(namesOf(output), "=8; =9; ");
  EXPECT_TRUE(mentions(namesOf(output + "    N,N,0,1,16,12\n"), {"the row has 6 columns"}));
}

TEST_F(Misread, EmptyCellsAtEitherEndOfATabSeparatedRowCount) {
  EXPECT_EQ(namesOf("\tname\ttransA\tm\tlda\n0\ta\tN\t8\t\n\tb\tN\t9\t16\t\n"), "a=8; b=9; ");
  const auto path = folder.write(
      "times",
      "Measured in May\n"
      "\ttarget\tCompute Units\tunits_in_clusters\ttypes\tlayout\tm\tn\tk\tbatch\tsolution\tgrid\tsplit\tus\n"
      "0\tHOST\t1\t1 0 0 0 0 0 0 0\tBBS\tTN\t8\t8\t8\t1\t\"try #2\"\t1\t1\t1.5\n");
  const auto rows = readMeasurements(path);
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].target, "host");
  EXPECT_EQ(rows[0].solution, "try #2");
  EXPECT_EQ(rows[0].microseconds, 1.5);
}

TEST_F(Misread, AColumnIsFoundHoweverItIsSpacedAndOnlyOnce) {
  EXPECT_EQ(labelsOf("M,Trans A,trans_b,Batch Count\n4,T,T,2\n"), "f16 TT 4x128x128 b2; ");
  EXPECT_TRUE(mentions(namesOf("m,transA,scaleA,scaleA\n4,T,0,1\n"), {"in:2", "scaleA is given twice"}));
  const auto path = folder.write(
      "times",
      "target,compute_units,units_in_clusters,types,layout,m,n,k,batch,solution,grid,split,us,US\n"
      "host,1,1 0 0 0 0 0 0 0,BBS,TN,8,8,8,1,a,1,1,1.5,2.5\n");
  EXPECT_TRUE(mentions(refusalOf([&] { readMeasurements(path); }), {"times:2", "2 columns named us"}));
}

TEST_F(Misread, CommandsAreSplitAsAShellSplitsThem) {
  for (const auto& [flags, name] : std::initializer_list<std::array<std::string_view, 2>>{
           {"--name \"a b\"", "a b"},
           {"--name='a \"b\" #c'", "a \"b\" #c"},
           {"--name a\\ b", "a b"},
           {"--name \"k=1 \u2013 it's -m 4\"", "k=1 \u2013 it's -m 4"}}) {
    EXPECT_EQ(namesOf(fmt::format("gemmlt-bench {} -m 8 # note", flags)), fmt::format("{}=8; ", name));
  }
  EXPECT_EQ(namesOf("sh -c \"gemmlt-bench -m 8\""), "=8; ");
  EXPECT_TRUE(mentions(namesOf("gemmlt-bench --name \"a -m 8"), {"in:1", "quote is not closed"}));
}

TEST_F(Misread, AKeyThatIsSetAgainHidesItsWholeList) {
  const std::string base = "base: &base {M: 1, N: [8, 16], size: [{K: 2}, {K: 3}]}\nTests:\n";
  EXPECT_EQ(labelsOf(base + "- {<<: *base, N: 4}"), "f16 NN 1x4x2; f16 NN 1x4x3; ");
  EXPECT_EQ(labelsOf(base + "- {sizen: 4, size: {M: 5}, <<: *base}"), "f16 NN 5x4x128; ");
  EXPECT_EQ(labelsOf(base + "- {<<: [{N: 4}, *base], K: 7}"), "f16 NN 1x4x7; ");
  EXPECT_EQ(labelsOf("Tests:\n- {N: [8, 16], size: [{M: 1, N: 4}, {M: 2}]}"),
            "f16 NN 1x4x128; f16 NN 2x8x128; f16 NN 2x16x128; ");
  EXPECT_EQ(labelsOf("Tests:\n- N: [8, 8]"), "f16 NN 128x8x128; f16 NN 128x8x128; ");
}

TEST_F(Misread, NoSettingInYamlIsLeftOut) {
  EXPECT_EQ(labelsOf("tests:\n- M: 1\n- {M: 2, N: 4}\nDefaults: {transA: T, N: [8, 16]}\n"),
            "f16 TN 1x8x128; f16 TN 1x16x128; f16 TN 2x4x128; ");
  EXPECT_TRUE(mentions(namesOf("transA: T\nTests:\n- M: 1\n"), {"in:1", "outside every test", "Defaults"}));
  EXPECT_TRUE(mentions(namesOf("Tests:\n- {batch: 1, batch_count: 2}"), {"in:2", "given twice"}));
  EXPECT_EQ(namesOf("name: mine\nm: &m 4\nTests:\n- M: *m\n"), "=4; ");
  folder.write("hipblaslt_common.yaml", "Defaults: {transA: '*', pad: 4096}\n");
  EXPECT_EQ(parseRequests("include: hipblaslt_common.yaml\nTests:\n- M: 1\n", folder.path() / "in").size(),
            1);
}

TEST_F(Misread, TwoValuesForOneProblemAreRefused) {
  for (const char* flags : {"-n 1 -n 2", "-m 1 --sizem 2 -m 1", "--transA N --transA T",
                            "--scaleA 1 --scaleA 2", "-f conv --height 8 --height 9"}) {
    EXPECT_TRUE(mentions(namesOf(fmt::format("gemmlt-bench {}", flags)), {"in:1", "is given twice"}))
        << flags;
    EXPECT_EQ(run(fmt::format("gemmlt-bench {}", flags)), 2) << flags;
    EXPECT_TRUE(mentions(output, {"is given twice"}));
  }
  folder.write("log", "gemmlt-bench -m 8\n");
  EXPECT_EQ(run("gemmlt-bench --yaml log --yaml log"), 2);
  for (const char* flags :
       {"-n 1 -n 1 --iters 0 --iters 3 -v -v", "-n 1 --stride_b 128 -n 2 --stride_b 256 --grouped_gemm"}) {
    EXPECT_EQ(namesOf(fmt::format("gemmlt-bench {}", flags)), "=128; ");
    EXPECT_EQ(run(fmt::format("gemmlt-bench {}", flags)), 0) << output;
  }
}

// It is refused, or it has lost nothing that describes the problem.
void expectNoCutIsMisread(const std::string& line) {
  const Request whole = parseRequests(line, "in").at(0);
  for (size_t size = line.find(' ') + 2; size < line.size(); ++size) {
    const std::string text = fmt::format("{}\n{}\n", line, line.substr(0, size));
    if (refusalOfText(text).starts_with("in:2: ")) continue;
    const std::vector<Request> requests = parseRequests(text, "in");
    ASSERT_EQ(requests.size(), 2) << line.substr(0, size);
    ASSERT_TRUE(requests[1].matmul.problem == whole.matmul.problem) << line.substr(0, size);
  }
}

TEST_F(Misread, NoCutOfALoggedLineIsAnotherProblem) {
  for (const char* flags :
       {"-m 30 -n 20 -k 1024 --batch 2 --stride_a 0 --any_stride --activation_type relu",
        "--grouped_gemm -n 10 -n 20", "-f conv --images 1 --height 10 --channels 16 --filters 16",
        "-f transform3d --side 10"}) {
    ASSERT_EQ(run(fmt::format("rm -f log; GEMMLT_LOG_MASK=96 GEMMLT_LOG_FILE=log gemmlt-bench -i 1 -j 0 {}",
                              flags)),
              0)
        << output;
    const std::string log = folder.read("log");
    std::string_view lines = log;
    while (!lines.empty()) expectNoCutIsMisread(std::string(trimmed(takeLine(lines))));
  }
  const std::string start = "hipblaslt-bench --api_method c -m 30 -n 20 -k 1024 --lda 30 --transB T ";
  expectNoCutIsMisread(start + "--a_type f32_r --b_type f32_r --d_type f32_r --compute_type xf32_r");
  expectNoCutIsMisread(start + "--scaleA 0 --compute_type f32_r --solution_index 75 --activation_type gelu");
  EXPECT_EQ(namesOf("hipblaslt-bench --api_method cpp -m 4 -r bf16_r"), "=4; ");
}

TEST_F(Misread, ALineThatContinuesACommandIsRefused) {
  for (const char* text : {"gemmlt-bench -k 10\n24\n", "gemmlt-bench -m 40\n96 --transA T\n"})
    EXPECT_TRUE(mentions(namesOf(text), {"in:2", "rest of the line before"})) << text;
  EXPECT_EQ(namesOf("gemmlt-bench -m 4 --iters 0\n24\ngemmlt-bench -m 5 --name a\nDone\n"), "=4; a=5; ");
}

// The log has masks 32, 64 and 128 and then the bench's own rows, of each problem in turn.
TEST_F(Misread, NothingThatVersion030WroteIsRefused) {
  const std::filesystem::path written = GEMMLT_SOURCE_DIR "/clients/tests/source_tree/released/0.3.0";
  const std::vector<Request> requests = readRequests(written / "log.txt");
  ASSERT_EQ(requests.size(), 3 * 4);
  for (size_t index = 0; index < requests.size(); ++index)
    EXPECT_EQ(requests[index].label, requests[index / 4 * 4].label);
  EXPECT_EQ(requests[0].label, "bf16 TN 40x24x64 bias relu");
  EXPECT_EQ(readMeasurements(written / "measurements.csv").size(), 3);
}

TEST_F(Misread, RecordsOfOneProblemRunOnceAndTheirCountsAddUp) {
  ASSERT_EQ(
      run("export GEMMLT_LOG_MASK=64; for i in 1 2; do gemmlt-bench -m 8 -i 20 -j 1 2>&1 > /dev/null; done "
          "| GEMMLT_LOG_MASK=0 gemmlt-bench --yaml -"),
      0)
      << output;
  EXPECT_EQ(countIn(output, "Gflops"), 1);
  EXPECT_TRUE(mentions(output, {"Calls in the profile: 42\n"}));
}

}  // namespace
}  // namespace gemmlt::clients
