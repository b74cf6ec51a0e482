#include "library/catalog/index.hpp"

#include <cmath>

#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

constexpr std::string_view kCode = "the bytes of a code object";

// No field is at its default, so one that the index forgets is noticed.
Catalog sampleCatalog() {
  DeviceLogic device{"big", 304, {38, 40}, 8, 2.1, 5300, 4 << 20, {{"BBS", 2048}}, "a test", {}};
  for (size_t i = 0; i < kModelConstants.size(); ++i) device.model.*kModelConstants.at(i).value = 0.375 + i;
  device.efficiencies = {{"kernel", 0.75}};
  DeviceLogic small = device;
  small.name = "small";
  small.computeUnits = 80;
  const Kernel kernel{
      .name = "kernel",
      .family = "family",
      .file = "kernel.bin",
      .checksum = checksumOf(compressCodeObject(kCode)),
      .compactEntries =
          {{"kernel_f16", DataType::e4m3, DataType::f16, DataType::bf16, {Feature::bias}, true, true, true}},
      .arguments = ArgumentLayout::tiny,
      .loadPath = LoadPath::tma,
      .promotion = Promotion::always,
      .limits = {16,   8,    32, 1, 1000, int64_t{1} << 40, int64_t{1} << 41, true, true,    true, true, true,
                 true, true, 64, 7, 127,  {32, 16, 8},      int64_t{1} << 33, 16,   1U << 31},
      .fastEpilogues = {{Feature::bias}, {Feature::c}, {Feature::aux}},
      .unalignedEpilogues = {{Feature::activation}},
      .storesWholeChunks = true,
      .rowSumParts = 5,
      .tile = {128, 256, 64},
      .instruction = {16, 32, 8},
      .waveTile = {64, 48, 24},
      .exchanged = true,
      .narrowings = 6,
      .widthStep = 8,
      .threads = 256,
      .sharedBytes = 4096,
      .occupancy = 2,
      .stages = 3,
      .teams = 4,
      .slices = 3,
      .pingPong = true,
      .loadsInTurns = true,
      .persistent = true,
      .groupBytes = 1024,
      .stagingBytes = 2048,
      .storeBufferBytes = 512,
      .gatedTwin = 1};
  Kernel plain;
  plain.name = "plain";
  plain.threads = 1;
  const Solution solution{"solution",
                          indexOfName("solution"),
                          1,
                          {DataType::i8, DataType::i8, DataType::i32, Math::i32},
                          {Transpose::yes, Transpose::yes},
                          {1, 2, 4},
                          true,
                          Operation::grouped,
                          {Scale::mx},
                          {Scale::vector128},
                          Scale::block128};
  return {"chip", {}, {device, small}, {plain, kernel}, {solution}};
}

class Index : public testing::Test {
 protected:
  std::string refusalOfIndex(std::string_view contents) const {
    root.write("chip/index.msgpack", contents);
    return refusalOf([&] { loadCatalog(root.path(), "chip"); });
  }

  const TemporaryFolder root;
  const Catalog sample = sampleCatalog();
  const std::string bytes = encodeIndex(sample);
  const std::string path = root.write("chip/index.msgpack", bytes);
};

TEST_F(Index, KeepsEveryField) {
  const Catalog loaded = loadCatalog(root.path(), "chip");
  EXPECT_EQ(loaded.folder, root.path() / "chip");
  EXPECT_TRUE(loaded.kernels == sample.kernels);
  EXPECT_TRUE(loaded.solutions == sample.solutions);
  const auto fields = [](const DeviceLogic& d) {
    return std::tie(d.name, d.computeUnits, d.chiplets, d.clockGhz, d.memoryGBps, d.l2Bytes, d.flopsPerCycle,
                    d.modelSource, d.unitGroups, d.efficiencies);
  };
  EXPECT_TRUE(fields(loaded.devices.at(0)) == fields(sample.devices[0]));
  for (const ModelConstant& constant : kModelConstants) {
    EXPECT_EQ(loaded.devices[0].model.*constant.value, sample.devices[0].model.*constant.value)
        << constant.name;
  }
}

TEST_F(Index, FindsSolutionsAndTheNearestLogic) {
  EXPECT_EQ(sample.find(indexOfName("solution")), sample.solutions.data());
  EXPECT_EQ(sample.find(SolutionIndex{999999}), nullptr);
  EXPECT_EQ(sample.logicFor(36).name, "small");
  EXPECT_EQ(sample.logicFor(38).name, "big") << "one of its eight chiplets";
  EXPECT_EQ(sample.logicFor(228).name, "big");
}

// Users keep these numbers in scripts. 0xD24EC4F1A98C6E5B is the published XXH64 of "a".
TEST_F(Index, SolutionIndicesNeverChange) {
  EXPECT_EQ(static_cast<int32_t>(indexOfName("a")), (1 << 30) + 0xD24EC4F1A98C6E5B % (1 << 30));
}

TEST_F(Index, MissingFilesAreNamed) {
  std::filesystem::remove(path);
  EXPECT_EQ(installedTargets(root.path()), std::vector<std::string>{"chip"});
  EXPECT_TRUE(mentions(refusalOf([&] { loadCatalog(root.path(), "chip"); }), {path, "No such file"}));
  EXPECT_TRUE(mentions(refusalOf([&] { installedTargets(root.path() / "gone"); }), {"gone", "No such file"}));
}

TEST_F(Index, EveryTruncationIsReported) {
  for (size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_TRUE(mentions(refusalOf([&] { decodeIndex(bytes.substr(0, size), path); }), {path, "truncated"}));
  }
}

TEST_F(Index, EveryAlteredByteIsReported) {
  for (size_t position = 0; position < bytes.size(); ++position) {
    std::string altered = bytes;
    altered[position] ^= 0x10;
    ASSERT_TRUE(mentions(refusalOf([&] { decodeIndex(altered, path); }), {path})) << position;
  }
  EXPECT_TRUE(mentions(refusalOfIndex(bytes.substr(0, bytes.size() - 1) + '?'), {path, "altered"}));
}

TEST_F(Index, OtherFilesAreReported) {
  EXPECT_TRUE(mentions(refusalOfIndex("\x91\x04"), {path, "built from other sources"}));
  EXPECT_TRUE(mentions(refusalOfIndex("\x90"), {path, "structure"}));
  EXPECT_TRUE(mentions(refusalOfIndex("some text"), {path, "structure"}));
  Catalog other = sample;
  other.target = "other";
  EXPECT_TRUE(mentions(refusalOfIndex(encodeIndex(other)), {path, "built for other"}));
  other.kernels.clear();
  EXPECT_TRUE(mentions(refusalOfIndex(encodeIndex(other)), {path, "contradicts"}));
}

// With a checksum that is right, each of these would reach a division, an array or a path.
TEST_F(Index, ACatalogThatIsUnsafeToSelectFromIsRefused) {
  using Change = void (*)(Catalog&);
  for (const auto& [change, cause] : std::initializer_list<std::pair<Change, std::string_view>>{
           {[](Catalog& c) { c.devices[1].computeUnits = INT32_MIN; }, "'small' has compute_units"},
           {[](Catalog& c) { c.devices[0].chiplets = 0; }, "chiplets 0"},
           {[](Catalog& c) { c.devices[0].flopsPerCycle["BBS"] = 0; }, "flops_per_cycle 0"},
           {[](Catalog& c) { c.devices[0].model.launchTime = NAN; }, "launch_us nan"},
           {[](Catalog& c) { c.devices[0].model.memoryEfficiency = 0; }, "memory_efficiency 0"},
           {[](Catalog& c) { c.kernels[1].tile.k = 0; }, "tile of side 0"},
           {[](Catalog& c) { c.kernels[1].occupancy = 0; }, "occupancy 0"},
           {[](Catalog& c) { c.kernels[1].limits.channelMultiple = 0; }, "channel_multiple 0"},
           {[](Catalog& c) { c.kernels[1].file = "../other"; }, "outside its folder"},
           {[](Catalog& c) { c.solutions[0].cluster = {2, 4, 3}; }, "cluster of 24"},
           {[](Catalog& c) { c.solutions[0].cluster = {1 << 16, 1 << 16, 1}; }, "cluster of side 65536"},
           {[](Catalog& c) { c.solutions[0].layout.a = Transpose{9}; }, "unknown kind"},
           {[](Catalog& c) { c.solutions[0].name = "a,=b"; }, "needs a name of letters"}}) {
    Catalog changed = sample;
    change(changed);
    EXPECT_TRUE(mentions(refusalOfIndex(encodeIndex(changed)), {path, cause}));
  }
}

TEST_F(Index, CodeObjectsAreChecked) {
  const Catalog loaded = loadCatalog(root.path(), "chip");
  const auto read = [&] { return readCodeObject(loaded, loaded.kernels[1]); };
  const std::string file = root.path() / "chip/kernel.bin";
  EXPECT_TRUE(mentions(refusalOf(read), {file, "No such file"}));
  root.write(file, compressCodeObject(kCode).substr(1));
  EXPECT_TRUE(mentions(refusalOf(read), {file, "truncated or altered"}));
  Kernel plain = loaded.kernels[1];
  plain.checksum = checksumOf(kCode);
  root.write(file, kCode);
  EXPECT_TRUE(mentions(refusalOf([&] { readCodeObject(loaded, plain); }), {file, "zstd"}));
  root.write(file, compressCodeObject(kCode));
  const std::vector<std::byte> code = read();
  EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(code.data()), code.size()), kCode);
}

}  // namespace
}  // namespace gemmlt::test
