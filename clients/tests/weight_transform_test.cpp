// gemmltMatrixTransform on 4-bit codes and with gathered rows, and checkpoints on their way into a matmul.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "clients/common/shuffled_order.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

using Bytes = std::vector<uint8_t>;
using Indices = std::vector<int32_t>;
using OwnedLayout = std::shared_ptr<gemmltMatrixLayoutOpaque>;

constexpr gemmltOrder_t kCol = GEMMLT_ORDER_COL;
constexpr gemmltOrder_t kRow = GEMMLT_ORDER_ROW;
constexpr gemmltOrder_t kPack8 = GEMMLT_ORDER_ROW_PACK8;
constexpr gemmltOrder_t kInterleave8 = GEMMLT_ORDER_COL_INTERLEAVE8;
constexpr gemmltOrder_t kShuffle32 = GEMMLT_ORDER_COL_SHUFFLE32;
constexpr std::array kCodeTypes{GEMMLT_R_4I, GEMMLT_R_4F_E2M1};
constexpr std::array kAwqOrder{0, 2, 4, 6, 1, 3, 5, 7};  // What each nibble of a word holds.
constexpr uint8_t kUntouched = 0xED;

struct Stored {
  gemmltDataType_t type;
  gemmltOrder_t order;
  int64_t rows;
  int64_t columns;
  int64_t ld;
  int32_t batch = 1;
  int64_t stride = 0;

  // With the least leading dimension and batch stride that are legal, and `slack` steps more.
  static Stored of(gemmltDataType_t type, gemmltOrder_t order, int64_t rows, int64_t columns,
                   int32_t batch = 1, int slack = 0) {
    const int step = order == kInterleave8                                         ? 8
                     : bitsOf(static_cast<DataType>(type)) == 4 && order != kPack8 ? 2
                                                                                   : 1;
    const int64_t ld = roundUp(order == kRow || order == kPack8 ? columns : rows, step) + slack * step;
    const int64_t lines = order == kRow ? rows : order == kPack8 ? roundUp(rows, 8) : columns;
    return {type, order, rows, columns, ld, batch, ld * lines + 8 * slack};
  }

  int bits() const { return bitsOf(static_cast<DataType>(type)); }
  size_t bytes() const { return batch * stride * bits() / 8; }

  // From the plain order, if its own is the shuffled one.
  Bytes arranged(Bytes plain) const {
    if (order == kShuffle32) {
      clients::shuffleInPlace(reinterpret_cast<std::byte*>(plain.data()),
                              {static_cast<DataType>(type), rows, columns, batch, {ld, stride}});
    }
    return plain;
  }

  // Visits each element of one matrix with its place before any shuffling, and the padding that a transform
  // fills.
  void walk(const std::function<void(int64_t row, int64_t column, int64_t place)>& visit) const {
    if (order == kPack8 || order == kInterleave8) {
      for (int64_t word = 0; word < ceilDiv(rows, 8) * columns; ++word) {
        const int64_t eight = word / columns;
        const int64_t column = word % columns;
        const int64_t at = order == kPack8 ? eight * ld + column : column * (ld / 8) + eight;
        for (int i = 0; i < 8; ++i)
          visit(8 * eight + (order == kPack8 ? i : kAwqOrder[i]), column, 8 * at + i);
      }
      return;
    }
    const int64_t length = roundUp(order != kRow ? rows : columns, bits() == 4 ? 2 : 1);
    for (int64_t line = 0; line < (order != kRow ? columns : rows); ++line) {
      for (int64_t i = 0; i < length; ++i)
        visit(order != kRow ? i : line, order != kRow ? line : i, line * ld + i);
    }
  }

  OwnedLayout layout() const {
    gemmltMatrixLayout_t created = nullptr;
    clients::check(gemmltMatrixLayoutCreate(&created, type, rows, columns, ld));
    OwnedLayout owned(created, gemmltMatrixLayoutDestroy);
    set(owned, GEMMLT_MATRIX_LAYOUT_ORDER, order);
    set(owned, GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set(owned, GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
    return owned;
  }
};

uint64_t elementOf(const Bytes& bytes, int bits, int64_t place) {
  if (bits == 4) return place % 2 == 0 ? bytes.at(place / 2) % 16 : bytes.at(place / 2) / 16;
  uint64_t value = 0;
  std::memcpy(&value, &bytes.at(place * bits / 8), bits / 8);
  return value;
}

void setElement(Bytes& bytes, int bits, int64_t place, uint64_t value) {
  uint8_t& first = bytes.at(place * bits / 8);
  if (bits == 4) {
    first = place % 2 == 0 ? first / 16 * 16 + value : first % 16 + value * 16;
  } else {
    std::memcpy(&first, &value, bits / 8);
  }
}

struct Options {
  bool transposes = false;
  int32_t codeOffset = 0;
  const int32_t* rowIndices = nullptr;
  gemmltDataType_t scaleType = GEMMLT_R_32F;
  gemmltPointerMode_t pointerMode = GEMMLT_POINTER_MODE_HOST;
  float alpha = 1;
  float beta = 0;
};

class WeightTransform : public testing::Test {
 protected:
  gemmltStatus_t run(const void* a, const Stored& from, void* c, const Stored& to,
                     Options options = {}) const {
    gemmltMatrixTransformDesc_t desc = nullptr;
    clients::check(gemmltMatrixTransformDescCreate(&desc, options.scaleType));
    const std::shared_ptr<void> owned(desc, gemmltMatrixTransformDescDestroy);
    const auto setDesc = [&]<class T>(gemmltMatrixTransformDescAttributes_t attribute, T value) {
      clients::check(gemmltMatrixTransformDescSetAttribute(desc, attribute, static_cast<const void*>(&value),
                                                           sizeof(T)));
    };
    setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA, options.transposes ? GEMMLT_OP_T : GEMMLT_OP_N);
    setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, options.pointerMode);
    setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_CODE_OFFSET, options.codeOffset);
    setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_ROW_INDICES, options.rowIndices);
    const double wide[]{options.alpha, options.beta};
    const bool isWide = options.scaleType == GEMMLT_R_64F;
    return gemmltMatrixTransform(
        handle().get(), desc, isWide ? static_cast<const void*>(wide) : &options.alpha, a,
        from.layout().get(), isWide ? static_cast<const void*>(wide + 1) : &options.beta, nullptr, nullptr, c,
        to.layout().get(), queue.stream());
  }

  Bytes randomBytes(size_t count) {
    Bytes bytes(count);
    for (uint8_t& byte : bytes) byte = random();
    return bytes;
  }

  // A's padding is random too. Every byte of C's buffer is compared, so a stray store shows.
  void expectCopy(const Stored& from, const Stored& to, Options options, const Indices& indices = {}) {
    SCOPED_TRACE(fmt::format("{} x {} of {} bits, from order {} to {}, transposed {}", to.rows, to.columns,
                             to.bits(), int{from.order}, int{to.order}, options.transposes));
    const Bytes source = randomBytes(from.bytes());
    const int64_t rows = options.transposes ? from.columns : from.rows;
    Bytes expected(to.bytes() + 16, kUntouched);
    for (int64_t batch = 0; batch < to.batch; ++batch) {
      std::vector<uint64_t> values(rows * to.columns);
      from.walk([&](int64_t row, int64_t column, int64_t place) {
        if (row >= from.rows || column >= from.columns) return;
        if (options.transposes) std::swap(row, column);
        const uint64_t value = elementOf(source, from.bits(), batch * from.stride + place);
        values.at(row + column * rows) = from.bits() == 4 ? (value + options.codeOffset) % 16 : value;
      });
      to.walk([&](int64_t row, int64_t column, int64_t place) {
        const bool inside = row < to.rows && column < to.columns;
        if (inside && !indices.empty()) row = indices.at(row);
        setElement(expected, to.bits(), batch * to.stride + place,
                   inside && row >= 0 && row < rows ? values.at(row + column * rows) : 0);
      });
    }
    const OnDevice<uint8_t> a(queue, from.arranged(source));
    const OnDevice<uint8_t> c(queue, Bytes(expected.size(), kUntouched));
    std::optional<OnDevice<int32_t>> onDevice;
    if (!indices.empty()) options.rowIndices = onDevice.emplace(queue, indices).data();
    ASSERT_EQ(run(a.data(), from, c.data(), to, options), kOk) << gemmltGetLastError();
    EXPECT_EQ(c.read(), to.arranged(expected));
  }

  // Some are repeated, and some are outside.
  Indices indicesInto(int32_t rows, int64_t count) {
    Indices indices(count);
    for (int32_t& index : indices) index = static_cast<int32_t>(random() % rows);
    for (const int32_t outside : {-1, rows, INT32_MIN, INT32_MAX}) indices[random() % count] = outside;
    return indices;
  }

  const clients::Queue queue{runtime()};
  std::mt19937_64 random{randomOfTest().next()};
};

TEST_F(WeightTransform, PutsNibblesWhereTheOrdersSay) {
  // Column 0 counts from 0 to 8, and column 1 down from 15 to 7.
  const OnDevice<uint32_t> a(queue, {0x76543210, 0xEEEEEEE8, 0x89ABCDEF, 0xEEEEEEE7});
  const Stored from{GEMMLT_R_4I, kCol, 9, 2, 16};
  const OnDevice<uint32_t> c(queue, {1, 1, 1, 1});
  ASSERT_EQ(run(a.data(), from, c.data(), {GEMMLT_R_4I, kPack8, 9, 2, 2}), kOk) << gemmltGetLastError();
  EXPECT_EQ(c.read(), (std::vector<uint32_t>{0x76543210, 0x89ABCDEF, 8, 7}));
  ASSERT_EQ(run(a.data(), from, c.data(), {GEMMLT_R_4I, kInterleave8, 9, 2, 16}), kOk)
      << gemmltGetLastError();
  EXPECT_EQ(c.read(), (std::vector<uint32_t>{0x75316420, 8, 0x8ACE9BDF, 7}));
}

TEST_F(WeightTransform, MovesCodesBetweenAllOrders) {
  int count = 0;
  for (const auto& [rows, columns] : {std::pair{1, 1}, {3, 13}, {64, 8}, {131, 69}}) {
    for (const gemmltOrder_t from : {kCol, kRow, kPack8, kInterleave8}) {
      for (const gemmltOrder_t to : {kCol, kRow, kPack8, kInterleave8}) {
        for (const bool transposes : {false, true}) {
          const int32_t batch = ++count % 3 == 0 ? 2 : 1;
          expectCopy(Stored::of(GEMMLT_R_4I, from, transposes ? columns : rows, transposes ? rows : columns,
                                batch, count % 5 % 2),
                     Stored::of(GEMMLT_R_4I, to, rows, columns, batch, count % 7 % 2),
                     {.transposes = transposes, .codeOffset = std::array{0, 1, 8, -1, 19}[count % 5]});
        }
      }
    }
  }
}

TEST_F(WeightTransform, GathersRowsOfCodes) {
  for (const gemmltOrder_t from : {kCol, kRow, kPack8, kInterleave8}) {
    for (const gemmltOrder_t to : {kCol, kRow, kPack8, kInterleave8}) {
      expectCopy(Stored::of(GEMMLT_R_4I, from, 21, 11, 2), Stored::of(GEMMLT_R_4I, to, 75, 11, 2, 1),
                 {.codeOffset = 1}, indicesInto(21, 75));
      expectCopy(Stored::of(GEMMLT_R_4I, from, 70, 90), Stored::of(GEMMLT_R_4I, to, 13, 70),
                 {.transposes = true}, indicesInto(90, 13));
    }
  }
}

// Row r has the code r, and from row 16 on, 31 - r.
TEST_F(WeightTransform, ShufflesBitsToWhereTheManualSaysAndBack) {
  const std::vector<uint16_t> plain{0x3210, 0x7654, 0xBA98, 0xFEDC, 0xCDEF, 0x89AB, 0x4567, 0x0123};
  const std::vector<uint16_t> ofInt4{0x7F80, 0x6E91, 0x5DA2, 0x4CB3, 0x3BC4, 0x2AD5, 0x19E6, 0x08F7};
  const std::vector<uint16_t> ofFp4{0x7607, 0x564E, 0x3695, 0x16DC, 0x7323, 0x536A, 0x33B1, 0x13F8};
  for (const gemmltDataType_t type : kCodeTypes) {
    const Stored from{type, kCol, 32, 1, 32};
    const Stored to{type, kShuffle32, 32, 1, 32};
    const OnDevice<uint16_t> a(queue, plain);
    const OnDevice<uint16_t> c(queue, std::vector<uint16_t>(8));
    const OnDevice<uint16_t> back(queue, std::vector<uint16_t>(8));
    ASSERT_EQ(run(a.data(), from, c.data(), to), kOk) << gemmltGetLastError();
    EXPECT_EQ(c.read(), type == GEMMLT_R_4I ? ofInt4 : ofFp4);
    ASSERT_EQ(run(c.data(), to, back.data(), from), kOk) << gemmltGetLastError();
    EXPECT_EQ(back.read(), plain);
  }
}

TEST_F(WeightTransform, MovesCodesIntoAndOutOfTheShuffledOrder) {
  int count = 0;
  const auto copy = [&](gemmltDataType_t type, gemmltOrder_t from, gemmltOrder_t to, bool transposes) {
    // The shuffled matrices' rows are whole runs.
    const int64_t rows = to == kShuffle32 || !transposes ? 96 : 69;
    const int64_t columns = from == kShuffle32 && transposes ? 160 : 67;
    const int32_t batch = ++count % 3 == 0 ? 2 : 1;
    const int32_t offset = type == GEMMLT_R_4I ? std::array{0, 1, 8, -1, 19}[count % 5] : 0;
    expectCopy(Stored::of(type, from, transposes ? columns : rows, transposes ? rows : columns, batch,
                          count % 5 % 2),
               Stored::of(type, to, rows, columns, batch, count % 7 % 2),
               {.transposes = transposes, .codeOffset = offset});
  };
  for (const gemmltDataType_t type : kCodeTypes) {
    for (const gemmltOrder_t other : {kCol, kRow, kPack8, kInterleave8, kShuffle32}) {
      for (const bool transposes : {false, true}) {
        copy(type, other, kShuffle32, transposes);
        copy(type, kShuffle32, other, transposes);
      }
    }
  }
}

TEST_F(WeightTransform, GathersRowsIntoAndOutOfTheShuffledOrder) {
  for (const gemmltDataType_t type : kCodeTypes) {
    for (const gemmltOrder_t other : {kCol, kRow, kPack8, kInterleave8, kShuffle32}) {
      expectCopy(Stored::of(type, other, 64, 11, 2), Stored::of(type, kShuffle32, 96, 11, 2, 1),
                 {.codeOffset = type == GEMMLT_R_4I ? 1 : 0}, indicesInto(64, 96));
      expectCopy(Stored::of(type, other, 32, 21), Stored::of(type, kShuffle32, 64, 32), {.transposes = true},
                 indicesInto(21, 64));
      expectCopy(Stored::of(type, kShuffle32, 96, 5, 1, 1), Stored::of(type, other, 32, 5), {},
                 indicesInto(96, 32));
    }
  }
}

// Random bits include NaNs of every kind, which arithmetic would not keep.
TEST_F(WeightTransform, GathersTheBitsOfWiderTypes) {
  for (const gemmltDataType_t type :
       {GEMMLT_R_8I, GEMMLT_R_8F_E4M3, GEMMLT_R_16BF, GEMMLT_R_32F, GEMMLT_R_64F}) {
    Options options{.scaleType = type == GEMMLT_R_64F ? type : GEMMLT_R_32F};
    for (const gemmltOrder_t from : {kCol, kRow}) {
      for (const gemmltOrder_t to : {kCol, kRow}) {
        options.transposes = false;
        expectCopy(Stored::of(type, from, 130, 1), Stored::of(type, to, 130, 1), options,
                   indicesInto(130, 130));
        expectCopy(Stored::of(type, from, 1, 9), Stored::of(type, to, 20, 9), options, indicesInto(1, 20));
        options.transposes = true;
        expectCopy(Stored::of(type, from, 67, 30, 2, 1), Stored::of(type, to, 77, 67, 2, 3), options,
                   indicesInto(30, 77));
      }
    }
  }
}

TEST_F(WeightTransform, OffsetsCodesInPlaceWithoutACarry) {
  const OnDevice<uint32_t> words(queue, {0x7777F777, 0xFEDC0FF0});
  const Stored stored{GEMMLT_R_4I, kPack8, 8, 2, 2};
  ASSERT_EQ(run(words.data(), stored, words.data(), stored, {.codeOffset = 1}), kOk) << gemmltGetLastError();
  EXPECT_EQ(words.read(), (std::vector<uint32_t>{0x88880888, 0x0FED1001}));

  const OnDevice<uint32_t> runs(queue, {0x7777F777, 0xFEDC0FF0, 0, 0xFFFFFFFF});
  const Stored shuffled{GEMMLT_R_4I, kShuffle32, 32, 1, 32};
  ASSERT_EQ(run(runs.data(), shuffled, runs.data(), shuffled, {.codeOffset = 1}), kOk)
      << gemmltGetLastError();
  EXPECT_EQ(runs.read(), (std::vector<uint32_t>{0x88880888, 0x0FED1001, 0x11111111, 0}));
}

class WeightTransformRefusals : public WeightTransform {
 protected:
  void TearDown() override { EXPECT_EQ(c.read(), Bytes(1024, kUntouched)); }

  gemmltStatus_t copy(const Stored& from, const Stored& to, Options options = {}) const {
    return run(a.data(), from, c.data(), to, options);
  }

  static constexpr Stored kCodes{GEMMLT_R_4I, kCol, 12, 3, 12};
  static constexpr Stored kHalves{GEMMLT_R_16F, kCol, 12, 3, 12};
  const OnDevice<uint8_t> a{queue, Bytes(1024)};
  const OnDevice<uint8_t> c{queue, Bytes(1024, kUntouched)};
  const OnDevice<int32_t> indices{queue, Indices(12)};
  const Options gathering{.rowIndices = indices.data()};
};

TEST_F(WeightTransformRefusals, OfArithmeticAndConversions) {
  EXPECT_TRUE(failed(copy(kCodes, kCodes, {.alpha = 2}), kUnsupported, {"alpha is 2", "only copies"}));
  EXPECT_TRUE(failed(copy(kCodes, kCodes, {.beta = 1}), kUnsupported, {"beta is 1", "only copies"}));
  EXPECT_TRUE(failed(copy(kHalves, kHalves, {.rowIndices = indices.data(), .alpha = 0.5}), kUnsupported,
                     {"alpha is 0.5", "ROW_INDICES"}));
  EXPECT_TRUE(
      failed(copy(kCodes, kCodes, {.scaleType = GEMMLT_R_32I, .pointerMode = GEMMLT_POINTER_MODE_DEVICE}),
             kUnsupported, {"needs POINTER_MODE_HOST"}));
  EXPECT_TRUE(failed(copy(kHalves, kHalves, {.codeOffset = 1}), kInvalid, {"CODE_OFFSET is 1", "R_16F"}));
  const Stored bytes{GEMMLT_R_8I, kCol, 12, 3, 12};
  EXPECT_TRUE(failed(copy(kCodes, bytes), kUnsupported, {"A is R_4I and C is R_8I", "one type"}));
  EXPECT_TRUE(failed(copy(bytes, kCodes), kUnsupported, {"A is R_8I and C is R_4I", "one type"}));
  EXPECT_TRUE(failed(copy(kHalves, {GEMMLT_R_16BF, kCol, 12, 3, 12}, gathering), kUnsupported, {"one type"}));
}

TEST_F(WeightTransformRefusals, OfLayouts) {
  const auto into = [&](const Stored& to) { return copy(kCodes, to); };
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kCol, 12, 3, 13}), kInvalid, {"C has ld 13", "splits a byte"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kPack8, 12, 3, 2}), kInvalid, {"dimension of C is 2", "3 columns"}));
  EXPECT_TRUE(
      failed(into({GEMMLT_R_4I, kInterleave8, 12, 3, 8}), kInvalid, {"dimension of C is 8", "12 rows"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kInterleave8, 12, 3, 12}), kInvalid, {"is 12", "splits a word"}));
  EXPECT_TRUE(
      failed(into({GEMMLT_R_4I, kPack8, 12, 3, 3, 2, 52}), kInvalid, {"stride of C is 52", "a word"}));
  EXPECT_TRUE(
      failed(into({GEMMLT_R_4I, kPack8, 12, 3, 3, 2, 40}), kInvalid, {"stride of C is 40", "48 elem"}));
  EXPECT_TRUE(
      failed(into({GEMMLT_R_4I, kCol, 12, 3, 12, 2, 34}), kInvalid, {"stride of C is 34", "overlap"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kPack8, 12, 3, 1L << 60}), kInvalid, {"ROW_PACK8", "overflows"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kInterleave8, 12, 3, 1L << 62}), kInvalid, {"C is", "overflows"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, GEMMLT_ORDER_COL16_4R16, 12, 3, 12}), kUnsupported, {"no swizzled"}));
  EXPECT_TRUE(failed(into({GEMMLT_R_4I, kCol, 10, 3, 12}), kInvalid, {"the shape"}));
  EXPECT_TRUE(failed(copy({GEMMLT_R_16F, kPack8, 12, 3, 3}, kHalves), kUnsupported,
                     {"order of A is ORDER_ROW_PACK8", "only for R_4I"}));
  EXPECT_TRUE(failed(copy(kCodes, {GEMMLT_R_4I, kCol, 10, 2, 12}, gathering), kInvalid, {"the columns"}));
  EXPECT_TRUE(failed(copy(kHalves, {GEMMLT_R_16F, GEMMLT_ORDER_COL16_4R8, 12, 3, 12}, gathering),
                     kUnsupported, {"ROW_INDICES takes no COL16_4R*"}));
}

TEST_F(WeightTransformRefusals, OfTheShuffledOrder) {
  const Stored plain{GEMMLT_R_4I, kCol, 32, 3, 32};
  const Stored shuffled{GEMMLT_R_4I, kShuffle32, 32, 3, 32};
  const Stored ragged{GEMMLT_R_4I, kShuffle32, 12, 3, 12};
  const Stored fp4{GEMMLT_R_4F_E2M1, kShuffle32, 32, 3, 32};
  EXPECT_TRUE(failed(copy(kCodes, ragged), kInvalid, {"C has 12 rows", "SHUFFLE32 needs a multiple of 32"}));
  EXPECT_TRUE(failed(copy(ragged, kCodes), kInvalid, {"A has 12 rows", "SHUFFLE32 needs a multiple of 32"}));
  EXPECT_TRUE(
      failed(copy(plain, {GEMMLT_R_4I, kShuffle32, 32, 3, 33}), kInvalid, {"ld 33", "splits a byte"}));
  EXPECT_TRUE(failed(copy({GEMMLT_R_16F, kCol, 32, 3, 32}, {GEMMLT_R_16F, kShuffle32, 32, 3, 32}),
                     kUnsupported, {"order of C is ORDER_COL_SHUFFLE32", "only for R_4I and R_4F_E2M1"}));
  EXPECT_TRUE(failed(copy(plain, fp4), kUnsupported, {"A is R_4I and C is R_4F_E2M1", "one type"}));
  EXPECT_TRUE(
      failed(copy(fp4, {GEMMLT_R_32I, kCol, 32, 3, 32}), kUnsupported, {"A is R_4F_E2M1", "one type"}));
  EXPECT_TRUE(failed(copy(fp4, fp4, {.codeOffset = 1}), kInvalid, {"CODE_OFFSET is 1", "R_4F_E2M1"}));
  EXPECT_TRUE(failed(copy(fp4, fp4, {.alpha = 2}), kUnsupported, {"alpha is 2", "only copies"}));
  EXPECT_TRUE(failed(run(c.data(), plain, c.data(), shuffled), kInvalid, {"one buffer"}));
  EXPECT_TRUE(failed(run(c.data(), shuffled, c.data(), plain), kInvalid, {"one buffer"}));
  EXPECT_TRUE(
      failed(run(c.data() + 47, plain, c.data(), shuffled), kInvalid, {"C is 48 bytes", "overlap A"}));
}

TEST_F(WeightTransformRefusals, OfPointersAndOverlaps) {
  EXPECT_TRUE(failed(run(nullptr, kCodes, c.data(), kCodes), kInvalid, {"A is null"}));
  const auto indicesAt = [](const void* address) {
    return Options{.rowIndices = static_cast<const int32_t*>(address)};
  };
  EXPECT_TRUE(
      failed(copy(kCodes, kCodes, indicesAt(a.data() + 2)), kInvalid, {"ROW_INDICES is 0x", "4-byte"}));
  EXPECT_TRUE(failed(copy(kCodes, kCodes, indicesAt(c.data() + 16)), kInvalid, {"overlap ROW_INDICES"}));
  EXPECT_TRUE(failed(run(c.data(), kHalves, c.data(), kHalves, gathering), kInvalid, {"one buffer"}));
  const Stored interleaved{GEMMLT_R_4I, kInterleave8, 12, 3, 16};
  EXPECT_TRUE(
      failed(run(c.data(), interleaved, c.data(), {GEMMLT_R_4I, kCol, 12, 3, 16}), kInvalid, {"one buffer"}));

  // The last byte of C is all padding, which is written too.
  for (const Stored& to : {interleaved, Stored{GEMMLT_R_4I, kPack8, 12, 3, 3}}) {
    EXPECT_TRUE(failed(run(c.data() + 23, kCodes, c.data(), to), kInvalid, {"C is 24 bytes", "overlap A"}));
    EXPECT_EQ(run(a.data() + 24, kCodes, a.data(), to), kOk) << gemmltGetLastError();
  }
}

TEST(WeightTransformOrders, AreRefusedByAMatmul) {
  for (const gemmltOrder_t order : {kPack8, kInterleave8}) {
    expectRefusal(kUnsupported, {"order of A", "a matmul does not take", "gemmltMatrixTransform"},
                  [&](Call&, clients::Descriptors& s) { set(s.a, GEMMLT_MATRIX_LAYOUT_ORDER, order); });
    expectRefusal(kUnsupported, {"order of D", "a matmul does not take"},
                  [&](Call&, clients::Descriptors& s) { set(s.d, GEMMLT_MATRIX_LAYOUT_ORDER, order); });
  }
}

// Two experts with a ragged last group, packed as the checkpoint formats define it.
class WeightTransformOfCheckpoints : public WeightTransform {
 protected:
  static constexpr int64_t kExperts = 2, kM = 24, kK = 104, kTokens = 3, kGroups = 4, kGroupSize = 32;
  static constexpr int64_t kScaleBytes = 256, kSetBytes = 512;  // 192 bytes of scales, and 48 of zero points.

  WeightTransformOfCheckpoints() {
    for (uint8_t& code : codes) code %= 16;
    for (uint8_t& zero : zeros) zero %= 16;
    for (int64_t i = 0; i < kExperts * kGroups * kM; ++i)
      scales.emplace_back(static_cast<float>(1 + random() % 7) / 8);
    for (int64_t i = 0; i < kExperts * kTokens * kK; ++i)
      tokens.emplace_back(static_cast<float>(random() % 9) - 4);
    for (int32_t i = 0; i < kK; ++i) groupOf.push_back(i / kGroupSize);
  }

  // Eight consecutive values to a word, the first in the lowest bits unless the order is AWQ's.
  static std::vector<uint32_t> packed(const Bytes& values, bool awq, uint32_t less = 0) {
    std::vector<uint32_t> words(values.size() / 8);
    for (size_t i = 0; i < values.size(); ++i)
      words[i / 8] |= (values[awq ? i / 8 * 8 + kAwqOrder[i % 8] : i] - less) % 16 << i % 8 * 4;
    return words;
  }

  static Stored stack(gemmltDataType_t type, gemmltOrder_t order, int64_t rows, int64_t columns) {
    return Stored::of(type, order, rows, columns, kExperts);
  }

  void convertScalesAndZeros(const std::vector<uint32_t>& qzeros, gemmltOrder_t order, int32_t offset) {
    const OnDevice<Half> from(queue, scales);
    clients::check(run(from.data(), stack(GEMMLT_R_16F, kCol, kM, kGroups), scaleSets.data(),
                       {GEMMLT_R_16BF, kRow, kM, kGroups, kGroups, kExperts, kSetBytes / 2}));
    const OnDevice<uint32_t> words(queue, qzeros);
    clients::check(run(words.data(), stack(GEMMLT_R_4I, order, kM, kGroups), scaleSets.data() + kScaleBytes,
                       {GEMMLT_R_4I, kPack8, kM, kGroups, kGroups, kExperts, kSetBytes * 2},
                       {.codeOffset = offset}));
    queue.synchronize();
  }

  // Every weight and every sum is exact.
  std::vector<float> expectedProduct() const {
    std::vector<float> sums(kExperts * kTokens * kM);
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      const int64_t expert = i / (kTokens * kM);
      for (int64_t k = 0; k < kK; ++k) {
        const int64_t place = (expert * kGroups + groupOf[k]) * kM + i % kM;
        sums[i] += static_cast<float>(codes[(expert * kK + k) * kM + i % kM] - zeros[place]) *
                   static_cast<float>(scales[place]) * static_cast<float>(tokens[i / kM * kK + k]);
      }
    }
    return sums;
  }

  void expectProductWith(const BFloat16* input) const {
    gemmltMatmulDesc_t desc = nullptr;
    clients::check(gemmltMatmulDescCreate(&desc, GEMMLT_COMPUTE_32F, GEMMLT_R_32F));
    const std::shared_ptr<void> owned(desc, gemmltMatmulDescDestroy);
    const auto setDesc = [&]<class T>(gemmltMatmulDescAttributes_t attribute, T value) {
      clients::check(
          gemmltMatmulDescSetAttribute(desc, attribute, static_cast<const void*>(&value), sizeof(T)));
    };
    setDesc(GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);
    setDesc(GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT, GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT);
    setDesc(GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_ZP_EXT);
    setDesc(GEMMLT_MATMUL_DESC_A_SCALE_POINTER, scaleSets.data());
    const OnDevice<float> d(queue, std::vector<float>(kExperts * kTokens * kM));
    const OwnedLayout dLayout = stack(GEMMLT_R_32F, kCol, kM, kTokens).layout();
    const float alpha = 1;
    const float beta = 0;
    const gemmltStatus_t status =
        gemmltMatmul(handle().get(), desc, &alpha, weights.data(), weightsAsRead.layout().get(), input,
                     tokensAsRead.layout().get(), &beta, nullptr, dLayout.get(), d.data(), dLayout.get(),
                     nullptr, nullptr, 0, queue.stream());
    if (std::ranges::none_of(catalog().solutions,
                             [](const Solution& s) { return s.types.a == DataType::i4; })) {
      EXPECT_EQ(status, kUnsupported);
      return;
    }
    ASSERT_EQ(status, kOk) << gemmltGetLastError();
    EXPECT_EQ(d.read(), expectedProduct());
  }

  Bytes codes = randomBytes(kExperts * kK * kM);       // [expert][k][m]
  Bytes zeros = randomBytes(kExperts * kGroups * kM);  // [expert][group][m], like the scales
  std::vector<Half> scales;
  std::vector<BFloat16> tokens;
  Indices groupOf;
  const Stored weightsAsRead = stack(GEMMLT_R_4I, kCol, kK, kM);
  const Stored tokensAsRead = stack(GEMMLT_R_16BF, kCol, kK, kTokens);
  const OnDevice<uint8_t> weights{queue, Bytes(kExperts * kM * kK / 2)};
  const OnDevice<uint8_t> scaleSets{queue, Bytes(kExperts * kSetBytes)};
};

TEST_F(WeightTransformOfCheckpoints, Awq) {
  const OnDevice<uint32_t> qweight(queue, packed(codes, true));
  clients::check(run(qweight.data(), stack(GEMMLT_R_4I, kInterleave8, kM, kK), weights.data(), weightsAsRead,
                     {.transposes = true}));
  convertScalesAndZeros(packed(zeros, true), kInterleave8, 0);
  expectProductWith(OnDevice<BFloat16>(queue, tokens).data());
}

TEST_F(WeightTransformOfCheckpoints, GptqOfVersion1InActivationOrder) {
  std::ranges::shuffle(groupOf, random);
  Indices sorted(kK);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](int32_t k) { return groupOf[k]; });
  const OnDevice<int32_t> indices(queue, sorted);

  std::vector<uint32_t> words(codes.size() / 8);
  for (int64_t k = 0; k < kExperts * kK; ++k) {
    for (int64_t m = 0; m < kM; ++m) words[k / 8 * kM + m] |= uint32_t{codes[k * kM + m]} << k % 8 * 4;
  }
  const OnDevice<uint32_t> qweight(queue, words);
  const Options sorting{.rowIndices = indices.data()};
  clients::check(
      run(qweight.data(), stack(GEMMLT_R_4I, kPack8, kK, kM), weights.data(), weightsAsRead, sorting));
  convertScalesAndZeros(packed(zeros, false, 1), kCol, 1);

  const OnDevice<BFloat16> input(queue, tokens);
  const OnDevice<BFloat16> permuted(queue, tokens);
  clients::check(run(input.data(), tokensAsRead, permuted.data(), tokensAsRead, sorting));
  expectProductWith(permuted.data());
}

}  // namespace
}  // namespace gemmlt::test
