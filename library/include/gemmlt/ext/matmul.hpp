// One matmul with all its arguments. It owns copies of its descriptors, and of an alpha and a beta on the
// host, since programs free theirs once setProblem has returned.
#ifndef GEMMLT_EXT_MATMUL_HPP
#define GEMMLT_EXT_MATMUL_HPP

#include <gemmlt/porting.h>

#include <array>
#include <cstring>
#include <gemmlt/ext/algos.hpp>

namespace gemmlt_ext {
inline namespace v1 {
namespace detail {

// The bits of gemmltEpilogue_t.
inline constexpr int kBiasGradients =
    (GEMMLT_EPILOGUE_DGELU_BGRAD - GEMMLT_EPILOGUE_DGELU) | GEMMLT_EPILOGUE_BGRADA | GEMMLT_EPILOGUE_BGRADB;
inline constexpr int kBiases = GEMMLT_EPILOGUE_BIAS | kBiasGradients;
inline constexpr int kAux = GEMMLT_EPILOGUE_GELU_AUX - GEMMLT_EPILOGUE_GELU;

// Any attribute's value, as none is wider.
inline uint64_t bitsOf(gemmltMatmulDesc_t desc, gemmltMatmulDescAttributes_t attribute) {
  uint64_t bits = 0;
  check(gemmltMatmulDescGetAttribute(desc, attribute, &bits, sizeof bits, nullptr));
  return bits;
}

inline constexpr int kLastLayoutAttribute = GEMMLT_MATRIX_LAYOUT_BATCH_MODE;

inline gemmlt::MatrixLayout copyOf(gemmltMatrixLayout_t source) {
  gemmlt::MatrixLayout copy(GEMMLT_R_32F, 0, 0, 0);
  for (int number = 0; number <= kLastLayoutAttribute; ++number) {
    const auto attribute = static_cast<gemmltMatrixLayoutAttribute_t>(number);
    uint64_t bits = 0;
    check(gemmltMatrixLayoutGetAttribute(source, attribute, &bits, sizeof bits, nullptr));
    check(gemmltMatrixLayoutSetAttribute(copy, attribute, &bits, sizeof bits));
  }
  return copy;
}

// Of the arrays below.
enum Operand : size_t { kA, kB, kC, kD };

struct Sizes {
  int64_t m, n, k, batch;
  std::array<int64_t, 4> ld, stride;

  static Sizes packed(int64_t m, int64_t n, int64_t k, int64_t batch, const GemmProblemType& type) {
    // A product that wraps belongs to sizes that the C API refuses.
    const auto times = [](int64_t x, int64_t y) {
      return static_cast<int64_t>(static_cast<uint64_t>(x) * static_cast<uint64_t>(y));
    };
    const std::array ld{type.getOpA() == GEMMLT_OP_N ? m : k, type.getOpB() == GEMMLT_OP_N ? k : n, m, m};
    return {m, n, k, batch, ld, {times(m, k), times(k, n), times(m, n), times(m, n)}};
  }
};

// Alpha or beta.
struct Factor {
  bool onHost = true;
  const void* onDevice = nullptr;
  uint64_t bits = 0;

  const void* pointer() const { return onHost ? &bits : onDevice; }
  bool operator==(const Factor& other) const { return onDevice == other.onDevice && bits == other.bits; }
};

class Matmul {
 public:
  Matmul(gemmltMatmulDesc_t source, const void* alphaValue, const void* a, gemmltMatrixLayout_t aLayout,
         const void* b, gemmltMatrixLayout_t bLayout, const void* betaValue, const void* c,
         gemmltMatrixLayout_t cLayout, void* d, gemmltMatrixLayout_t dLayout)
      : desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F),
        layouts{copyOf(aLayout), copyOf(bLayout), copyOf(cLayout), copyOf(dLayout)},
        data{a, b, c, d} {
    check(gemmltMatmulDescCopy(source, desc));
    check(gemmltMatmulDescGetTypes(desc, &computeType, &scaleType));
    uniformity_ = desc.get<gemmltUniformity_t>(GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT);
    readFactors(alphaValue, betaValue);
  }

  Matmul(const GemmProblemType& type, const Sizes& sizes, const GemmEpilogue& epilogue,
         const GemmInputs& inputs)
      : computeType(type.getTypeCompute()),
        scaleType(scaleTypeOf(computeType)),
        desc(computeType, scaleType),
        layouts{layoutOf(type.getTypeA(), type.getOrderA()), layoutOf(type.getTypeB(), type.getOrderB()),
                layoutOf(type.getTypeC(), GEMMLT_ORDER_COL), layoutOf(type.getTypeD(), GEMMLT_ORDER_COL)} {
    desc.set(GEMMLT_MATMUL_DESC_TRANSA, type.getOpA());
    desc.set(GEMMLT_MATMUL_DESC_TRANSB, type.getOpB());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE, epilogue.getMode());
    desc.set(GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, epilogue.getBiasDataType());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, epilogue.getAuxDataType());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, epilogue.getAuxLeadingDimension());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, epilogue.getAuxBatchStride());
    desc.set(GEMMLT_MATMUL_DESC_A_SCALE_MODE, epilogue.getScalingAType());
    desc.set(GEMMLT_MATMUL_DESC_B_SCALE_MODE, epilogue.getScalingBType());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT, epilogue.getAct0());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, epilogue.getAct1());
    resize(sizes);

    // With f16 sums, hipBLASLt takes alpha and beta as f16 and widens them.
    const bool halves = computeType == GEMMLT_COMPUTE_16F || computeType == GEMMLT_COMPUTE_16F_PEDANTIC;
    const auto widened = [&](const void* factor, float& wide) -> const void* {
      if (!halves || factor == nullptr) return factor;
      gemmlt::SixteenBits<10> half{};
      std::memcpy(&half.data, factor, sizeof half.data);
      wide = half;
      return &wide;
    };
    std::array<float, 2> wide{};
    GemmInputs given = inputs;
    given.setAlpha(widened(inputs.getAlpha(), wide[0]));
    given.setBeta(widened(inputs.getBeta(), wide[1]));
    point(given);
  }

  Matmul copy() const {
    return {desc,           alpha.pointer(), data[kA],    layouts[kA], data[kB],   layouts[kB],
            beta.pointer(), data[kC],        layouts[kC], output(),    layouts[kD]};
  }

  void resize(const Sizes& sizes) {
    if ((sizes.m | sizes.n | sizes.k | sizes.batch) < 0 || sizes.batch > INT32_MAX) {
      invalid("m, n, k and the batch count are " + std::to_string(sizes.m) + ", " + std::to_string(sizes.n) +
              ", " + std::to_string(sizes.k) + " and " + std::to_string(sizes.batch) +
              ", but must not be negative, and the last must be below 2^31");
    }
    const auto shape = [&](Operand operand, int64_t rows, int64_t columns) {
      gemmlt::MatrixLayout& layout = layouts[operand];
      layout.set(GEMMLT_MATRIX_LAYOUT_ROWS, isTransposed(operand) ? columns : rows);
      layout.set(GEMMLT_MATRIX_LAYOUT_COLS, isTransposed(operand) ? rows : columns);
      layout.set(GEMMLT_MATRIX_LAYOUT_LD, sizes.ld[operand]);
      layout.set(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, sizes.batch);
      layout.set(GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, sizes.stride[operand]);
    };
    shape(kA, sizes.m, sizes.k);
    shape(kB, sizes.k, sizes.n);
    shape(kC, sizes.m, sizes.n);
    shape(kD, sizes.m, sizes.n);
  }

  void point(const GemmInputs& inputs) {
    data = {inputs.getA(), inputs.getB(), inputs.getC(), inputs.getD()};
    desc.set(GEMMLT_MATMUL_DESC_BIAS_POINTER, inputs.getBias());
    desc.set(GEMMLT_MATMUL_DESC_A_SCALE_POINTER, inputs.getScaleA());
    desc.set(GEMMLT_MATMUL_DESC_B_SCALE_POINTER, inputs.getScaleB());
    desc.set(GEMMLT_MATMUL_DESC_C_SCALE_POINTER, inputs.getScaleC());
    desc.set(GEMMLT_MATMUL_DESC_D_SCALE_POINTER, inputs.getScaleD());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, inputs.getScaleAux());
    desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, inputs.getAux());
    desc.set(GEMMLT_MATMUL_DESC_AMAX_D_POINTER, inputs.getAmaxD());
    const void* vector = inputs.getScaleAlphaVec();
    desc.set(GEMMLT_MATMUL_DESC_POINTER_MODE, vector != nullptr
                                                  ? GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST
                                                  : GEMMLT_POINTER_MODE_HOST);
    readFactors(vector != nullptr ? vector : inputs.getAlpha(), inputs.getBeta());
  }

  // The preference adds to what the descriptor asked for.
  void setUniform(bool uniform) {
    desc.set(GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT,
             uniform && uniformity_ == GEMMLT_UNIFORM_OFF ? GEMMLT_UNIFORM_COLUMNS : uniformity_);
  }

  Sizes sizes() const {
    const auto side = [&](Operand operand, bool rows) {
      return layouts[operand].get<int64_t>(rows != isTransposed(operand) ? GEMMLT_MATRIX_LAYOUT_ROWS
                                                                         : GEMMLT_MATRIX_LAYOUT_COLS);
    };
    const int32_t batch = layouts[kD].get<int32_t>(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT);
    Sizes all{side(kA, true), side(kB, false), side(kA, false), batch, {}, {}};
    for (const Operand operand : {kA, kB, kC, kD}) {
      all.ld[operand] = layouts[operand].get<int64_t>(GEMMLT_MATRIX_LAYOUT_LD);
      all.stride[operand] = layouts[operand].get<int64_t>(GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    }
    return all;
  }

  GemmProblemType type() const {
    const auto of = [&](Operand operand) {
      return layouts[operand].get<gemmltDataType_t>(GEMMLT_MATRIX_LAYOUT_TYPE);
    };
    GemmProblemType result(operationOf(kA), operationOf(kB), of(kA), of(kB), of(kC), of(kD), computeType);
    result.setOrderA(layouts[kA].get<gemmltOrder_t>(GEMMLT_MATRIX_LAYOUT_ORDER));
    result.setOrderB(layouts[kB].get<gemmltOrder_t>(GEMMLT_MATRIX_LAYOUT_ORDER));
    return result;
  }

  void* pointer(gemmltMatmulDescAttributes_t attribute) const { return desc.get<void*>(attribute); }
  int epilogue() const { return desc.get<gemmltEpilogue_t>(GEMMLT_MATMUL_DESC_EPILOGUE); }
  void* output() const { return const_cast<void*>(data[kD]); }

  // Whether it writes nothing. An empty D still has an amax and a bias gradient.
  bool isIdle() const {
    const auto size = [&](auto attribute) { return layouts[kD].get<uint64_t>(attribute); };
    if (layouts[kD].get<int32_t>(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT) == 0) return true;
    return (size(GEMMLT_MATRIX_LAYOUT_ROWS) == 0 || size(GEMMLT_MATRIX_LAYOUT_COLS) == 0) &&
           pointer(GEMMLT_MATMUL_DESC_AMAX_D_POINTER) == nullptr && (epilogue() & kBiasGradients) == 0;
  }

  std::vector<Result> heuristic(gemmltHandle_t handle, int count, size_t workspaceLimit) const {
    return gemmlt::heuristic(handle, desc, layouts[kA], layouts[kB], layouts[kC], layouts[kD],
                             gemmlt::MatmulPreference(workspaceLimit), count);
  }

  gemmltStatus_t complete(gemmltHandle_t handle, const Algo& algo, Result& result) const {
    return gemmltMatmulAlgoCheck(handle, desc, layouts[kA], layouts[kB], layouts[kC], layouts[kD], &algo,
                                 &result);
  }

  void run(gemmltHandle_t handle, const Algo* algo, void* workspace, size_t workspaceBytes,
           void* stream) const {
    check(gemmltMatmul(handle, desc, alpha.pointer(), data[kA], layouts[kA], data[kB], layouts[kB],
                       beta.pointer(), data[kC], layouts[kC], output(), layouts[kD], algo, workspace,
                       workspaceBytes, stream));
  }

  gemmltComputeType_t computeType = GEMMLT_COMPUTE_32F;
  gemmltDataType_t scaleType = GEMMLT_R_32F;
  gemmlt::MatmulDesc desc;
  std::array<gemmlt::MatrixLayout, 4> layouts;
  std::array<const void*, 4> data{};
  Factor alpha, beta;

 private:
  static gemmltDataType_t scaleTypeOf(gemmltComputeType_t compute) {
    if (compute == GEMMLT_COMPUTE_64F || compute == GEMMLT_COMPUTE_64F_PEDANTIC) return GEMMLT_R_64F;
    return compute == GEMMLT_COMPUTE_32I || compute == GEMMLT_COMPUTE_32I_PEDANTIC ? GEMMLT_R_32I
                                                                                   : GEMMLT_R_32F;
  }

  static gemmlt::MatrixLayout layoutOf(gemmltDataType_t type, gemmltOrder_t order) {
    if (order == GEMMLT_ORDER_ROW) {
      unsupported(
          "the problem type has ORDER_ROW, which hipBLASLt reads as ORDER_COL there; use a transpose, or "
          "the setProblem that takes layouts");
    }
    gemmlt::MatrixLayout layout(type, 0, 0, 0);
    layout.set(GEMMLT_MATRIX_LAYOUT_ORDER, order);
    return layout;
  }

  gemmltOperation_t operationOf(Operand operand) const {
    return desc.get<gemmltOperation_t>(operand == kA ? GEMMLT_MATMUL_DESC_TRANSA : GEMMLT_MATMUL_DESC_TRANSB);
  }
  bool isTransposed(Operand operand) const { return operand <= kB && operationOf(operand) != GEMMLT_OP_N; }

  void readFactors(const void* alphaValue, const void* betaValue) {
    const auto mode = desc.get<gemmltPointerMode_t>(GEMMLT_MATMUL_DESC_POINTER_MODE);
    const auto read = [&](const void* value, bool onHost, const char* name) {
      if (value == nullptr && !isIdle()) invalid(std::string(name) + " is null");
      Factor factor{onHost, onHost ? nullptr : value};
      if (onHost && value != nullptr) std::memcpy(&factor.bits, value, bytesOfFactor());
      return factor;
    };
    alpha = read(alphaValue, mode == GEMMLT_POINTER_MODE_HOST, "alpha");
    beta = read(betaValue, mode != GEMMLT_POINTER_MODE_DEVICE, "beta");
  }

  // The C API refuses every other scale type, so nothing is read of one.
  size_t bytesOfFactor() const {
    if (scaleType == GEMMLT_R_32F || scaleType == GEMMLT_R_32I) return 4;
    return scaleType == GEMMLT_R_64F ? 8 : scaleType == GEMMLT_R_16F ? 2 : 0;
  }

  gemmltUniformity_t uniformity_ = GEMMLT_UNIFORM_OFF;
};

}  // namespace detail
}  // namespace v1
}  // namespace gemmlt_ext

#endif
