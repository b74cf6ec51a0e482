#include "library/tuning/tuning_file.hpp"

#include <thread>

#include "clients/tests/api_support.hpp"

namespace gemmlt::test {
namespace {

// As release 0.1 wrote it. Every later release must read this text, so it never changes.
constexpr std::string_view kVersion1 =
    "gemmlt-tuning 1\n"
    "target=sm_90a compute_units=132 types=BBS trans_a=T trans_b=N m=4096 n=16 k=14336 lda=14336 ldb=14336 "
    "ldc=4096 ldd=4096 solution=first grid=132 splitk=0 us=41.250\n"
    "target=gfx942 compute_units=304 types=HHS trans_a=N trans_b=T m=1 n=2 k=3 batch=4 lda=5 stride_a=6 "
    "ldb=7 "
    "stride_b=0 ldc=0 stride_c=10 ldd=11 stride_d=5000000000 activation=gelu bias=f16_r sm_count_target=13 "
    "solution=second grid=14 splitk=2 us=0.500\n";

std::vector<TuningRow> version1Rows() {
  const Problem plain{.m = 4096,
                      .n = 16,
                      .k = 14336,
                      .a = {14336, 0},
                      .b = {14336, 0},
                      .c = {4096, 0},
                      .d = {4096, 0},
                      .layout = {Transpose::yes, Transpose::no},
                      .types = {DataType::bf16, DataType::bf16, DataType::bf16, Math::f32}};
  const Problem fused{.m = 1,
                      .n = 2,
                      .k = 3,
                      .batch = 4,
                      .a = {5, 6},
                      .b = {7, 0},
                      .c = {0, 10},
                      .d = {11, 5000000000},
                      .layout = {Transpose::no, Transpose::yes},
                      .types = {DataType::f16, DataType::f16, DataType::f16, Math::f32},
                      .activation = Activation::gelu,
                      .biasType = DataType::f16,
                      .computeUnitTarget = 13,
                      .bias = Bias::perRow};
  return {{"sm_90a", 132, plain, "first", {132, 0}, 41.25}, {"gfx942", 304, fused, "second", {14, 2}, 0.5}};
}

std::string replaced(std::string_view original, std::string_view from, std::string_view to) {
  std::string text(original);
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class TuningFiles : public testing::Test {
 protected:
  TuningFile read(std::string_view text) const { return readTuningFile(folder.write("tuning", text)); }

  void expectVersion1Rows(std::string_view text) const {
    const TuningFile file = read(text);
    EXPECT_EQ(file.complaints, std::vector<std::string>{});
    ASSERT_EQ(file.rows.size(), 2U) << text;
    const auto fields = [](const TuningRow& row) {
      return std::tie(row.target, row.computeUnits, row.problem, row.solution, row.partition,
                      row.microseconds);
    };
    for (size_t i = 0; i < 2; ++i) EXPECT_TRUE(fields(file.rows[i]) == fields(version1Rows()[i])) << text;
  }

  const TemporaryFolder folder;
  const std::string path = folder.path() / "tuning";
};

TEST_F(TuningFiles, Version1IsReadAndWritten) {
  for (const TuningRow& row : version1Rows()) saveTuningRow(path, row);
  EXPECT_EQ(folder.read("tuning"), kVersion1);
  expectVersion1Rows(kVersion1);
}

// As release 0.2 wrote it, which never changes either.
constexpr std::string_view kFeatureRows =
    "gemmlt-tuning 1\n"
    "target=gfx950 compute_units=256 types=F8B8BS trans_a=T trans_b=N m=1 n=2 k=32 batch=4 lda=5 stride_a=0 "
    "ldb=6 "
    "stride_b=0 ldc=7 stride_c=0 ldd=8 stride_d=0 activation=clamp scalars=alpha_vector scale_a=mx "
    "scale_b=mx_swizzled scale_c=1 scale_d=1 scale_aux=1 amax=1 swizzled_a=1 swizzled_b=1 pointer_arrays=1 "
    "fast_accum=1 transposed=1 aux=f16_r ld_aux=9 stride_aux=10 solution=first grid=1 splitk=1 us=0.000\n"
    "target=gfx950 compute_units=256 types=F8B8BS trans_a=T trans_b=N m=1 n=2 k=32 lda=5 ldb=6 ldc=7 ldd=8 "
    "activation=dgelu scalars=device scale_a=vector128 scale_b=block128 bias_gradient_d=bf16_r aux=f32_r "
    "ld_aux=9 "
    "solution=second grid=1 splitk=1 us=0.000\n"
    "target=gfx950 compute_units=256 types=F8B8BS trans_a=T trans_b=N m=1 n=2 k=32 lda=5 ldb=6 ldc=7 ldd=8 "
    "operation=grouped activation=swish scale_a=scalar scale_b=vector groups_on_device=1 solution=third "
    "grid=1 "
    "splitk=1 us=0.000\n"
    "target=gfx950 compute_units=256 types=F8F8S trans_a=T trans_b=N m=256 n=2 k=32 lda=5 ldb=6 ldc=7 ldd=8 "
    "activation=clamped_swiglu gate_layout=interleaved scale_a=block128 scale_b=vector128 "
    "out_scale=vector128 solution=fourth grid=1 splitk=1 us=0.000\n";

TEST_F(TuningFiles, HoldEveryFeatureOfAProblem) {
  const TuningFile file = read(kFeatureRows);
  EXPECT_EQ(file.complaints, std::vector<std::string>{});
  ASSERT_EQ(file.rows.size(), 4U);
  const Problem& first = file.rows[0].problem;
  EXPECT_TRUE(first.scaleC && first.scaleD && first.scaleAux && first.amax && first.swizzledA &&
              first.swizzledB && first.pointerArrays && first.fastAccumulate && first.transposed &&
              first.aux);
  EXPECT_TRUE(first.scaleB == Scale::mxSwizzled && first.auxStrides == (Strides{9, 10}));
  EXPECT_EQ(file.rows[1].problem.bias, Bias::gradientOfD);
  EXPECT_EQ(file.rows[2].problem.operation, Operation::grouped);
  EXPECT_TRUE(file.rows[3].problem.interleavedGate && file.rows[3].problem.outScale == Scale::vector128);
  for (const TuningRow& row : file.rows) saveTuningRow(folder.path() / "copy", row);
  EXPECT_EQ(folder.read("copy"), kFeatureRows);
}

TEST_F(TuningFiles, ReadTheSameAsPeopleSaveThem) {
  expectVersion1Rows("\xEF\xBB\xBF" + replaced(kVersion1, "\n", "\r\n"));
  expectVersion1Rows("# by hand\n\n" + replaced(kVersion1, "\n", "  # note\n\n \t"));
  expectVersion1Rows(replaced(replaced(kVersion1, "=T", "=t"), " m=", " \t M="));
  expectVersion1Rows(kVersion1.substr(0, kVersion1.size() - 1));
  expectVersion1Rows(replaced(kVersion1, "\n", "\r"));
  EXPECT_EQ(read(replaced(kVersion1, "\n", "\r\n")).rows.at(1).line, 3U);
  expectVersion1Rows(replaced(kVersion1, "target=gfx942", "gemmlt-tuning 1\ntarget=gfx942"));
}

TEST_F(TuningFiles, ABadRowIsNamedAndTheRestAreRead) {
  const std::initializer_list<std::array<std::string_view, 3>> cases{
      {" n=16 ", " ", "n is missing"},
      {" n=16 ", " n=16 n=17 ", "n is given twice"},
      {" n=16 ", " n=1,024 ", "n is '1,024'"},
      {" n=16 ", " n=17..16 ", "n is '17..16', which is not a rising range"},
      {" n=16 ", " n=1.. ", "not a rising range"},
      {" n=16 ", " n=-16 ", "n is '-16'"},
      {" n=16 ", " n=16 sparse ", "'sparse' is not of the form key=value"},
      {" n=16 ", " n=16 sparse=1 ", "sparse is not a key"},
      {" n=16 ", " n=16 bias=f32_r bias_gradient_a=f32_r ", "bias and bias_gradient_a are both given"},
      {" n=16 ", " n=16 aux=f32_r ", "ld_aux is missing"},
      {" n=16 ", " n=\x1B[2J\xFF ", "n is ' [2J\uFFFD'"},
      {"grid=132", "grid=4294967296", "grid is '4294967296'"},
      {"BBS", "XYZ", "types is 'XYZ', but must be one of HHS"}};
  for (const auto& [from, to, cause] : cases) {
    const TuningFile file = read(replaced(kVersion1, from, to));
    ASSERT_EQ(file.complaints.size(), 1U) << cause;
    EXPECT_TRUE(mentions(file.complaints[0], {path + ":2: ", cause}));
    ASSERT_EQ(file.rows.size(), 1U);
    EXPECT_EQ(file.rows[0].line, 3U);
  }
  const TuningFile flood = read("gemmlt-tuning 1\n" + replaced(std::string(100, '\n'), "\n", "junk\n"));
  ASSERT_EQ(flood.complaints.size(), 21U);
  EXPECT_TRUE(mentions(flood.complaints.back(), {"80 more rows"}));
}

TEST_F(TuningFiles, OtherFilesAreRefusedAndNeverOverwritten) {
  const std::initializer_list<std::array<std::string_view, 2>> cases{
      {"Git Version: 7d9fb683\n    transA,transB,solution_index,gcnArchName,CUs\n", "gemmlt-tune"},
      {"gemmlt-tuning 2\n", "version 2"},
      {std::string_view("\xFF\xFEg\0e\0", 6), "not UTF-8"},
      {"Dear diary\n", "starts with the line 'gemmlt-tuning 1'"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(mentions(refusalOf([&] { read(text); }), {path + ":1: ", cause}));
    EXPECT_TRUE(mentions(refusalOf([&] { saveTuningRow(path, version1Rows()[0]); }), {cause}));
    EXPECT_EQ(folder.read("tuning"), text);
  }
  EXPECT_TRUE(
      mentions(refusalOf([&] { saveTuningRow(folder.path() / "no/file", version1Rows()[0]); }), {"no/file"}));
}

TEST_F(TuningFiles, SavingReplacesOneRowAndKeepsEveryOtherLine) {
  const std::string text = "# mine\n" + replaced(kVersion1, "41.250", "41.250 # slow") + "from=the_future\n";
  folder.write("tuning", text);
  TuningRow row = version1Rows()[0];
  row.solution = "better";
  row.problem.a.batch = 12345;  // Without a batch, this is the same problem.
  for (int i = 0; i < 2; ++i) saveTuningRow(path, row);
  EXPECT_EQ(readTuningFile(path).rows.back().solution, "better");
  removeReplacedRows(path, {&row, 1});
  EXPECT_EQ(folder.read("tuning"), replaced(text, "=first", "=better"));
}

TEST_F(TuningFiles, ARangeReplacesTheRowsThatWereMeasuredWithinIt) {
  const auto save = [&](std::optional<int64_t> least, int64_t n) {
    TuningRow row = version1Rows()[0];
    row.leastN = least;
    row.problem.n = n;
    saveTuningRow(path, row);
    removeReplacedRows(path, {&row, 1});
    std::string counts;
    for (const TuningRow& kept : readTuningFile(path).rows)
      counts += fmt::format("{}-{} ", kept.leastN.value_or(0), kept.problem.n);
    return counts;
  };
  save(9, 12);
  save(13, 24);
  save({}, 10);
  EXPECT_EQ(save({}, 16), "9-12 13-24 0-10 0-16 ");
  EXPECT_EQ(save({}, 12), "9-12 13-24 0-10 0-16 0-12 ");
  EXPECT_EQ(save(7, 16), "7-16 13-24 0-10 0-12 ");
  EXPECT_TRUE(mentions(folder.read("tuning"), {" m=4096 n=7..16 k="}));
}

TEST_F(TuningFiles, TheNarrowestRowForACountApplies) {
  Variables variables = variedCatalog(folder);
  variables.insert(variables.end(), {"GEMMLT_LOG_MASK=8", "GEMMLT_TUNING_OVERRIDE_FILE=" + path});
  const ChildOutput untuned = runChild(kListOffers, variables);
  const int32_t units = std::stoi(untuned.err.substr(untuned.err.find("computeUnits=") + 13));
  const int64_t n = smallCase().problem.n;
  const auto lineAfterAdding = [&](std::optional<int64_t> least, int64_t most) {
    TuningRow row{catalog().target, units, smallCase().problem, offersIn(untuned).back().name, {}};
    row.leastN = least;
    row.problem.n = most;
    saveTuningRow(path, row);
    const std::vector<std::string> lines = linesWith(runChild(kListOffers, variables).err, "the tuning row");
    return lines.empty() ? 0 : std::stoi(lines[0].substr(lines[0].find(path) + path.size() + 1));
  };
  EXPECT_EQ(lineAfterAdding(n + 1, n + 2), 0);
  EXPECT_EQ(lineAfterAdding(1, n - 1), 0);
  EXPECT_EQ(lineAfterAdding(n, n + 2), 4);
  EXPECT_EQ(lineAfterAdding(1, n + 9), 4);
  EXPECT_EQ(lineAfterAdding(n - 2, n), 6);
  EXPECT_EQ(lineAfterAdding({}, n), 7);
}

TEST_F(TuningFiles, ConcurrentWritersLoseNoRow) {
  std::vector<std::jthread> writers(4);
  for (int64_t writer = 0; writer < 4; ++writer) {
    writers[writer] = std::jthread([&, writer] {
      TuningRow row = version1Rows()[0];
      for (row.problem.n = writer; row.problem.n < 80; row.problem.n += 4) {
        for (int i = 0; i < 2; ++i) saveTuningRow(path, row);
        removeReplacedRows(path, {&row, 1});
      }
    });
  }
  writers.clear();
  EXPECT_EQ(readTuningFile(path).rows.size(), 80U);
}

TEST_F(TuningFiles, AMatchingRowComesFirstAndStaleOnesAreReported) {
  Variables variables = variedCatalog(folder);
  variables.emplace_back("GEMMLT_LOG_MASK=40");
  const ChildOutput untuned = runChild(kListOffers, variables);
  const std::vector<Offer> usual = offersIn(untuned);
  const Offer& slowest = usual.back();
  ASSERT_NE(slowest.name, usual.front().name);
  const int32_t units = std::stoi(untuned.err.substr(untuned.err.find("computeUnits=") + 13));

  const TuningRow tuned{
      catalog().target, units, smallCase().problem, slowest.name, {slowest.grid, slowest.splitK}};
  std::vector<TuningRow> rows(4, tuned);
  rows[1].computeUnits += 1;
  rows[1].solution = usual.front().name;
  rows[2].target = "gfx000";
  rows[3].problem.k += 8;
  rows[3].solution = "gone";
  for (const TuningRow& row : rows) saveTuningRow(path, row);
  folder.write("tuning", folder.read("tuning") + "junk\n");

  variables.push_back("HIPBLASLT_TUNING_OVERRIDE_FILE=" + path);
  const ChildOutput child = runChild(kListOffers, variables);
  EXPECT_EQ(offersIn(child).front().name, slowest.name);
  EXPECT_EQ(offersIn(child).size(), usual.size());
  EXPECT_EQ(linesWith(child.err, "gemmlt: " + path).size(), 2U) << child.err;
  EXPECT_TRUE(mentions(
      child.err,
      {fmt::format("--solution_index {} --splitk {} --grid {} ", slowest.index, slowest.splitK, slowest.grid),
       "the tuning row " + path + ":2 applies", path + ":5: ", "no solution gone", path + ":6: 'junk'"}));

  rows[0].partition.splitK = 1000000;
  saveTuningRow(path, rows[0]);
  removeReplacedRows(path, rows);
  const ChildOutput unusable = runChild(kListOffers, variables);
  EXPECT_EQ(offersIn(unusable).front().name, usual.front().name);
  EXPECT_EQ(linesWith(unusable.err, path + ":2: ").size(), 1U) << unusable.err;
  EXPECT_EQ(linesWith(unusable.err, "no solution gone").size(), 1U) << "Saving must keep that row.";
}

TEST_F(TuningFiles, AnUnusableFileCostsOneWarning) {
  const auto warnings = [&] {
    return linesWith(runChild(kListOffers, {"GEMMLT_TUNING_OVERRIDE_FILE=" + path}).err, "");
  };
  EXPECT_TRUE(mentions(warnings().at(0), {path, "No such file"}));
  folder.write("tuning", "");
  EXPECT_TRUE(mentions(warnings().at(0), {path, "no usable row"}));
  folder.write("tuning", replaced(kVersion1, "compute_units=", "compute_units=1"));
  EXPECT_EQ(warnings().size(), 1U);
  EXPECT_TRUE(mentions(warnings().at(0), {path, "no row is for " + catalog().target}));
  folder.write("tuning", "Git Version: 7d9fb683\n");
  const std::vector<std::string> lines = warnings();
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_TRUE(mentions(lines[0], {path, "hipBLASLt", "gemmlt-tune"}));
}

}  // namespace
}  // namespace gemmlt::test
