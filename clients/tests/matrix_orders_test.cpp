// gemmltMatrixTransform, over types, orders and transposes.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "clients/common/mistakes.hpp"
#include "clients/tests/cases.hpp"
#include "clients/tests/guarded_buffer.hpp"
#include "clients/tests/supervisor.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

using clients::Storage;
using enum DataType;

enum class Order : uint8_t { column, row, swizzled };
constexpr std::array kOrders{Order::column, Order::row, Order::swizzled};

struct Matrix {
  DataType type;
  Order order;
  bool transposed = false;

  // Whether what is a row to C is a column in memory.
  bool turned() const { return transposed != (order == Order::row); }

  Storage storage(int64_t rows, int64_t columns, int64_t batch) const {
    if (turned()) std::swap(rows, columns);
    Storage stored{type, rows, columns, 1, {rows + 3, 0}, 0, order == Order::swizzled};
    stored.strides.batch = stored.elements() + (stored.swizzled ? 64 : 5);
    stored.batch = batch;
    return stored;
  }

  std::string describe() const {
    return fmt::format("{} {} {}", letterOf(type),
                       std::array{"COL", "ROW", "COL16"}.at(static_cast<size_t>(order)),
                       transposed ? 'T' : 'N');
  }
};

struct Transform {
  Matrix a, b, c;
  int64_t rows = 37;
  int64_t columns = 21;
  int64_t batch = 2;
  double alpha = 2;
  double beta = -3;
  bool onDevice = false;

  DataType arithmetic() const { return isInteger(c.type) ? i32 : c.type == f64 ? f64 : f32; }
};

// The padding of a pre-swizzled C is written too, with zeros.
Storage withPadding(Storage storage) {
  if (!storage.swizzled) return storage;
  storage.rows = roundUp(storage.rows, 4 * storage.run());
  storage.columns = roundUp(storage.columns, 16);
  return storage;
}

class Buffered {
 public:
  Buffered(std::string_view name, const Matrix& matrix, const Transform& transform, std::byte guard,
           Lane& lane, bool written = false)
      : matrix_(matrix),
        storage_(matrix.storage(transform.rows, transform.columns, transform.batch)),
        buffer(name, {written ? withPadding(storage_) : storage_}, 1, guard, runtime().simulated(), lane),
        layout(clients::createLayout(storage_, matrix.order == Order::row)) {}

  double at(const std::byte* values, int64_t row, int64_t column, int64_t matrix) const {
    if (matrix_.turned()) std::swap(row, column);
    return clients::loadElement(values, storage_.type, storage_.offset(row, column, matrix));
  }

 private:
  Matrix matrix_;
  Storage storage_;

 public:
  GuardedBuffer buffer;
  std::shared_ptr<gemmltMatrixLayoutOpaque> layout;
};

// On integers, so the result is the true value rounded once. A matrix whose factor is 0 holds NaN.
void run(const Transform& t, Lane& lane) {
  Buffered a("A", t.a, t, poisonOf(t.a.type), lane);
  Buffered b("B", t.b, t, poisonOf(t.b.type), lane);
  Buffered c("C", t.c, t, kUnwritten, lane, true);
  GuardedBuffer factors("alpha", {Storage{t.arithmetic(), 2}}, 0, kUnwritten, false, lane);
  if (t.alpha != 0) a.buffer.draw({t.a.type, clients::Initialization::integers}, 1);
  if (t.beta != 0) b.buffer.draw({t.b.type, clients::Initialization::integers}, 2);
  clients::storeElement(factors.before().data(), t.arithmetic(), 0, t.alpha);
  clients::storeElement(factors.before().data(), t.arithmetic(), 1, t.beta);
  for (const GuardedBuffer* buffer : {&a.buffer, &b.buffer, &c.buffer, &factors}) buffer->upload();

  gemmltMatrixTransformDesc_t desc = nullptr;
  clients::check(gemmltMatrixTransformDescCreate(&desc, static_cast<gemmltDataType_t>(t.arithmetic())));
  const std::shared_ptr<gemmltMatrixTransformDescOpaque> owned(desc, gemmltMatrixTransformDescDestroy);
  const auto set = [&](gemmltMatrixTransformDescAttributes_t attribute, int32_t value) {
    clients::check(gemmltMatrixTransformDescSetAttribute(desc, attribute, &value, sizeof value));
  };
  if (t.a.transposed) set(GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA, GEMMLT_OP_T);
  if (t.b.transposed) set(GEMMLT_MATRIX_TRANSFORM_DESC_TRANSB, GEMMLT_OP_T);
  if (t.onDevice) set(GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  const std::byte* alpha = t.onDevice ? factors.device() : factors.before().data();
  clients::check(gemmltMatrixTransform(handle().get(), desc, alpha, a.buffer.device(), a.layout.get(),
                                       alpha + bytesOf(t.arithmetic()), b.buffer.device(), b.layout.get(),
                                       c.buffer.device(), c.layout.get(), lane.queue.stream()));
  c.buffer.download();

  clients::Mistakes mistakes(Part::c);
  const Storage written = withPadding({t.c.type, t.rows, t.columns, 1, {}, 0, t.c.order == Order::swizzled});
  for (int64_t index = 0; index < written.rows * written.columns * t.batch; ++index) {
    const int64_t row = index % written.rows;
    const int64_t column = index / written.rows % written.columns;
    const int64_t matrix = index / written.rows / written.columns;
    const auto term = [&](double factor, const Buffered& from) {
      if (factor == 0 || row >= t.rows || column >= t.columns) return 0.0;
      return factor * from.at(from.buffer.before().data(), row, column, matrix);
    };
    mistakes.check({term(t.alpha, a) + term(t.beta, b)}, c.at(c.buffer.after(), row, column, matrix),
                   t.c.type, row, column, matrix);
  }
  if (!mistakes.report().empty()) throw Error(GEMMLT_STATUS_EXECUTION_FAILED, mistakes.report());
  c.buffer.requireOnlyElementsChanged();
}

class MatrixOrders : public testing::Test {
 protected:
  void expectCorrect(const Transform& t) {
    const std::string description = fmt::format(
        "C {} = {} * A {} + {} * B {}, {} x {} x {}, factors on the {}", t.c.describe(), t.alpha,
        t.a.describe(), t.beta, t.b.describe(), t.rows, t.columns, t.batch, t.onDevice ? "device" : "host");
    announce(0, description);
    try {
      run(t, lane);
    } catch (const Error& error) {
      ADD_FAILURE() << description << "\n" << error.what();
    }
  }

  Matrix any(DataType type) { return {type, pick(kOrders, random), random.below(2) == 0}; }

  Lane lane;
  clients::Random random = randomOfTest();
};

TEST_F(MatrixOrders, EveryOrderAndTranspose) {
  for (const DataType type : {f16, e4m3, f32, f64}) {
    for (const Order from : kOrders) {
      for (const Order to : kOrders) {
        for (const bool transposed : {false, true})
          expectCorrect({{type, from, transposed}, any(type), {type, to}});
      }
    }
  }
}

TEST_F(MatrixOrders, ConvertsRoundsAndSaturates) {
  for (const std::vector<DataType>& family :
       {std::vector{f32, f16, bf16, e4m3, e5m2, e4m3Fnuz, e5m2Fnuz}, std::vector{i8, i32}}) {
    for (const DataType from : family) {
      for (const DataType to : family) {
        expectCorrect({.a = any(from),
                       .b = any(pick(family, random)),
                       .c = {to, pick(kOrders, random)},
                       .batch = 1,
                       .alpha = 171,
                       .beta = 13});
      }
    }
  }
}

TEST_F(MatrixOrders, AFactorOf0HidesItsMatrix) {
  for (const bool onDevice : {false, true}) {
    for (const auto& [alpha, beta] : {std::pair(0.0, 2.0), {-1.0, 0.0}, {0.0, 0.0}, {1.0, 1.0}}) {
      expectCorrect({.a = any(bf16),
                     .b = any(f32),
                     .c = {f16, Order::column},
                     .alpha = alpha,
                     .beta = beta,
                     .onDevice = onDevice});
    }
  }
}

TEST_F(MatrixOrders, EmptyThinAndLargeSizes) {
  const int64_t large = effort(1031, 200, 70);
  const int64_t many = effort(65'539, 1000, 20);
  for (const auto& [rows, columns, batch] : std::vector<std::array<int64_t, 3>>{{0, 5, 1},
                                                                                {5, 0, 1},
                                                                                {1, 1, 1},
                                                                                {1, 40 * large, 1},
                                                                                {40 * large, 1, 1},
                                                                                {large, large + 2, 1},
                                                                                {2, 3, many}}) {
    expectCorrect({{f16, Order::row}, {f32, Order::column}, {bf16, Order::column}, rows, columns, batch});
  }
}

}  // namespace
}  // namespace gemmlt::test
