// C++17 over gemmlt.h: objects that free themselves, errors as exceptions, and a matmul in one call.
// Each object converts to its C type, so the whole C API takes them: check(gemmltConvolution(handle, ...)).
#ifndef GEMMLT_GEMMLT_HPP
#define GEMMLT_GEMMLT_HPP

#include <gemmlt/gemmlt.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace gemmlt {
// Keeps these symbols apart from the library's own, and from those of a later layout of these classes.
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(gemmltStatus_t status, const std::string& sentence) : std::runtime_error(sentence), status_(status) {}
  gemmltStatus_t status() const noexcept { return status_; }

 private:
  gemmltStatus_t status_;
};

inline void check(gemmltStatus_t status) {
  if (status != GEMMLT_STATUS_SUCCESS) throw Error(status, gemmltGetLastError());
}

namespace detail {

template <class Integer, class T>
Integer exactly(T value, const char* name) {
  const auto number = static_cast<long double>(value);
  const long double limit = std::ldexp(1.0L, 8 * sizeof(Integer) - 1);
  if (number >= -limit && number < limit && number == std::trunc(number)) return static_cast<Integer>(value);
  throw Error(GEMMLT_STATUS_INVALID_VALUE, std::string(name) + " is " + std::to_string(value) +
                                               ", but must be a whole number that fits " +
                                               std::to_string(8 * sizeof(Integer)) + " bits");
}

template <class Attribute>
constexpr bool isFloat(Attribute /*attribute*/) {
  return false;
}
constexpr bool isFloat(gemmltMatmulDescAttributes_t attribute) {
  return attribute == GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT ||
         attribute == GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT;
}
constexpr bool isFloat(gemmltConvolutionDescAttribute_t attribute) {
  return attribute == GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG0 ||
         attribute == GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG1;
}

template <class Opaque>
class Object {
 public:
  operator Opaque*() const noexcept { return object_.get(); }

 protected:
  template <class Create, class... Args>
  Object(Create create, gemmltStatus_t (*destroy)(Opaque*), Args... arguments) : object_(nullptr, destroy) {
    Opaque* object = nullptr;
    check(create(&object, arguments...));
    object_.reset(object);
  }

 private:
  std::unique_ptr<Opaque, gemmltStatus_t (*)(Opaque*)> object_;
};

template <class Opaque, class Attribute, auto kSet, auto kGet>
class Descriptor : public Object<Opaque> {
 public:
  // Takes an enum, a pointer, or a number of any type, which is converted to the attribute's.
  template <class T>
  void set(Attribute attribute, T value) {
    if constexpr (std::is_null_pointer_v<T>) {
      store<const void*>(attribute, value);
    } else if constexpr (!std::is_arithmetic_v<T>) {
      store(attribute, value);
    } else if (isFloat(attribute)) {
      store(attribute, static_cast<float>(value));
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      // A workspace limit may be SIZE_MAX.
      sizeOf(attribute) == sizeof(T) ? store(attribute, value) : storeInteger(attribute, value);
    } else {
      storeInteger(attribute, value);
    }
  }

  // T is the type that gemmlt.h gives for the attribute.
  template <class T>
  T get(Attribute attribute) const {
    checkType<T>(attribute);
    T value{};  // NOLINT(bugprone-invalid-enum-default-initialization): it is overwritten.
    check(kGet(*this, attribute, static_cast<void*>(&value), sizeof(T), nullptr));
    return value;
  }

 protected:
  using Object<Opaque>::Object;

 private:
  size_t sizeOf(Attribute attribute) const {
    size_t size = 0;
    check(kGet(*this, attribute, nullptr, 0, &size));
    return size;
  }

  // The C API would take the first bytes of a larger value.
  template <class T>
  void checkType(Attribute attribute) const {
    const size_t size = sizeOf(attribute);
    if (size == sizeof(T) && std::is_floating_point_v<T> == isFloat(attribute)) return;
    throw Error(
        GEMMLT_STATUS_INVALID_VALUE,
        "the value has the wrong type for attribute " + std::to_string(attribute) + ", which is " +
            (isFloat(attribute) ? "a float" : "not a float and has " + std::to_string(size) + " bytes"));
  }

  template <class T>
  void store(Attribute attribute, T value) {
    checkType<T>(attribute);
    check(kSet(*this, attribute, static_cast<const void*>(&value), sizeof(T)));
  }

  template <class T>
  void storeInteger(Attribute attribute, T value) {
    switch (sizeOf(attribute)) {
      case sizeof(int8_t): return store(attribute, exactly<int8_t>(value, "the value"));
      case sizeof(int32_t): return store(attribute, exactly<int32_t>(value, "the value"));
      default: return store(attribute, exactly<int64_t>(value, "the value"));
    }
  }
};

}  // namespace detail

struct Handle : detail::Object<gemmltHandleOpaque> {
  Handle() : Object(gemmltCreate, gemmltDestroy) {}
  explicit Handle(gemmltBackend_t backend) : Object(gemmltCreateOn, gemmltDestroy, backend) {}

  gemmltBackend_t backend() const {
    gemmltBackend_t backend = GEMMLT_BACKEND_HOST;
    check(gemmltGetBackend(*this, &backend));
    return backend;
  }

  void setUniformSummationOrder(gemmltUniformity_t uniformity) {
    check(gemmltSetUniformSummationOrder(*this, uniformity));
  }

  gemmltUniformity_t uniformSummationOrder() const {
    int32_t uniformity = GEMMLT_UNIFORM_OFF;
    check(gemmltGetUniformSummationOrder(*this, &uniformity));
    return static_cast<gemmltUniformity_t>(uniformity);
  }
};

struct MatrixLayout : detail::Descriptor<gemmltMatrixLayoutOpaque, gemmltMatrixLayoutAttribute_t,
                                         gemmltMatrixLayoutSetAttribute, gemmltMatrixLayoutGetAttribute> {
  MatrixLayout(gemmltDataType_t type, uint64_t rows, uint64_t cols, int64_t ld)
      : Descriptor(gemmltMatrixLayoutCreate, gemmltMatrixLayoutDestroy, type, rows, cols, ld) {}
};

struct MatmulDesc : detail::Descriptor<gemmltMatmulDescOpaque, gemmltMatmulDescAttributes_t,
                                       gemmltMatmulDescSetAttribute, gemmltMatmulDescGetAttribute> {
  MatmulDesc(gemmltComputeType_t computeType, gemmltDataType_t scaleType)
      : Descriptor(gemmltMatmulDescCreate, gemmltMatmulDescDestroy, computeType, scaleType) {}
};

struct MatmulPreference
    : detail::Descriptor<gemmltMatmulPreferenceOpaque, gemmltMatmulPreferenceAttributes_t,
                         gemmltMatmulPreferenceSetAttribute, gemmltMatmulPreferenceGetAttribute> {
  explicit MatmulPreference(uint64_t maxWorkspaceBytes = 0)
      : Descriptor(gemmltMatmulPreferenceCreate, gemmltMatmulPreferenceDestroy) {
    set(GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, maxWorkspaceBytes);
  }
};

struct GroupedDesc : detail::Descriptor<gemmltGroupedDescOpaque, gemmltGroupedDescAttribute_t,
                                        gemmltGroupedDescSetAttribute, gemmltGroupedDescGetAttribute> {
  explicit GroupedDesc(int32_t count)
      : Descriptor(gemmltGroupedDescCreate, gemmltGroupedDescDestroy, count) {}
};

struct MatrixTransformDesc
    : detail::Descriptor<gemmltMatrixTransformDescOpaque, gemmltMatrixTransformDescAttributes_t,
                         gemmltMatrixTransformDescSetAttribute, gemmltMatrixTransformDescGetAttribute> {
  explicit MatrixTransformDesc(gemmltDataType_t scaleType)
      : Descriptor(gemmltMatrixTransformDescCreate, gemmltMatrixTransformDescDestroy, scaleType) {}
};

struct ConvolutionDesc
    : detail::Descriptor<gemmltConvolutionDescOpaque, gemmltConvolutionDescAttribute_t,
                         gemmltConvolutionDescSetAttribute, gemmltConvolutionDescGetAttribute> {
  ConvolutionDesc(gemmltDataType_t type, int64_t images, int64_t height, int64_t width, int64_t channels,
                  int64_t filters, int64_t filterHeight, int64_t filterWidth)
      : Descriptor(gemmltConvolutionDescCreate, gemmltConvolutionDescDestroy, type, images, height, width,
                   channels, filters, filterHeight, filterWidth) {}
};

struct Transform3dDesc
    : detail::Descriptor<gemmltTransform3dDescOpaque, gemmltTransform3dDescAttribute_t,
                         gemmltTransform3dDescSetAttribute, gemmltTransform3dDescGetAttribute> {
  Transform3dDesc(gemmltDataType_t type, int64_t side, int64_t count)
      : Descriptor(gemmltTransform3dDescCreate, gemmltTransform3dDescDestroy, type, side, count) {}
};

// At least one algo and at most `count`, the fastest expected first.
inline std::vector<gemmltMatmulHeuristicResult_t> heuristic(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                                            gemmltMatrixLayout_t a, gemmltMatrixLayout_t b,
                                                            gemmltMatrixLayout_t c, gemmltMatrixLayout_t d,
                                                            gemmltMatmulPreference_t preference,
                                                            int count = 1) {
  std::vector<gemmltMatmulHeuristicResult_t> results(count > 0 ? static_cast<size_t>(count) : 1);
  int found = 0;
  check(gemmltMatmulAlgoGetHeuristic(handle, desc, a, b, c, d, preference, count, results.data(), &found));
  results.resize(static_cast<size_t>(found));
  return results;
}

// Specialise it for your own element types, such as __half.
template <class T>
inline constexpr gemmltDataType_t kDataType = GEMMLT_DATATYPE_INVALID;
template <>
inline constexpr gemmltDataType_t kDataType<float> = GEMMLT_R_32F;
template <>
inline constexpr gemmltDataType_t kDataType<double> = GEMMLT_R_64F;
template <>
inline constexpr gemmltDataType_t kDataType<int8_t> = GEMMLT_R_8I;
template <>
inline constexpr gemmltDataType_t kDataType<int32_t> = GEMMLT_R_32I;

// A device address with the type of its elements. Void is `const void` for an input, and `void` for an
// output.
template <class Void>
struct Elements {
  Elements(Void* address, gemmltDataType_t elementType) : data(address), type(elementType) {}
  template <class T>
  Elements(T* address) : Elements(address, kDataType<std::remove_const_t<T>>) {
    static_assert(kDataType<std::remove_const_t<T>> != GEMMLT_DATATYPE_INVALID,
                  "name the type, as in {pointer, GEMMLT_R_16BF}, or specialise gemmlt::kDataType");
  }

  Void* data;
  gemmltDataType_t type;
};

// How a matrix lies in memory. One with a batch count of 1 is shared by a whole batch.
struct Shape {
  int64_t rows, cols, ld;
  gemmltOrder_t order;
  int32_t batchCount = 1;
  int64_t batchStride = 0;

  // The same memory, read as the transpose. No order reads a swizzled or shuffled matrix that way.
  Shape transposed() const {
    if (order != GEMMLT_ORDER_COL && order != GEMMLT_ORDER_ROW) {
      throw Error(GEMMLT_STATUS_NOT_SUPPORTED,
                  "the order is " + std::to_string(order) +
                      ", but only ORDER_COL and ORDER_ROW have a transposed shape");
    }
    return {cols,       rows,       ld, order == GEMMLT_ORDER_ROW ? GEMMLT_ORDER_COL : GEMMLT_ORDER_ROW,
            batchCount, batchStride};
  }
  Shape batched(int32_t count, int64_t stride) const { return {rows, cols, ld, order, count, stride}; }
  Shape batched(int32_t count) const {
    return batched(count, ld * (order == GEMMLT_ORDER_ROW ? rows : cols));
  }
};

inline Shape columnMajor(int64_t rows, int64_t cols, std::optional<int64_t> ld = {}) {
  return {rows, cols, ld.value_or(rows), GEMMLT_ORDER_COL};
}
inline Shape rowMajor(int64_t rows, int64_t cols, std::optional<int64_t> ld = {}) {
  return {rows, cols, ld.value_or(cols), GEMMLT_ORDER_ROW};
}

template <class Void>
struct Matrix {
  Elements<Void> elements;
  Shape shape;
};

enum class Activation {
  none = 0,
  relu = GEMMLT_EPILOGUE_RELU,
  gelu = GEMMLT_EPILOGUE_GELU,
  swish = GEMMLT_EPILOGUE_SWISH_EXT,
  swiglu = GEMMLT_EPILOGUE_SWIGLU,  // With these three, D has half the rows of A.
  geglu = GEMMLT_EPILOGUE_GEGLU,
  clampedSwiglu = GEMMLT_EPILOGUE_CLAMPED_SWIGLU
};

struct MatmulOptions {
  double alpha = 1;
  double beta = 0;
  std::optional<Matrix<const void>> c{};       // D itself, if there is none.
  std::optional<Elements<const void>> bias{};  // One value per row of A.
  Activation activation = Activation::none;
  const float* scaleA = nullptr;  // One value in device memory, like the next two.
  const float* scaleB = nullptr;
  const float* scaleD = nullptr;
  bool tf32 = false;  // Lets f32 inputs be rounded to TF32.
  void* workspace = nullptr;
  size_t workspaceBytes = 0;
  void* stream = nullptr;
  gemmltUniformity_t uniformity = GEMMLT_UNIFORM_OFF;  // Keeps the bits of D from depending on the batch.
  gemmltGateLayout_t gateLayout = GEMMLT_GATE_HALVES;
  bool emulatedF32 = false;  // Lets f32 inputs be split for the matrix cores, with f32's accuracy.
};

namespace detail {

inline MatrixLayout layoutOf(gemmltDataType_t type, const Shape& shape, int32_t batchCount) {
  MatrixLayout layout(type, static_cast<uint64_t>(shape.rows), static_cast<uint64_t>(shape.cols), shape.ld);
  if (shape.order != GEMMLT_ORDER_COL) layout.set(GEMMLT_MATRIX_LAYOUT_ORDER, shape.order);
  const bool shared = shape.batchCount == 1;
  if (!shared || batchCount != 1) {
    layout.set(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, shared ? batchCount : shape.batchCount);
    layout.set(GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, shared ? 0 : shape.batchStride);
  }
  return layout;
}

}  // namespace detail

// Enqueues D = activation(alpha * A * B + beta * C + bias). Alpha and beta are f64 for f64, i32 for i8 to an
// integer D, or else f32.
inline void matmul(gemmltHandle_t handle, const Matrix<const void>& a, const Matrix<const void>& b,
                   const Matrix<void>& d, const MatmulOptions& options = {}) {
  const auto run = [&](gemmltComputeType_t computeType, auto alpha, auto beta) {
    MatmulDesc desc(computeType, kDataType<decltype(alpha)>);
    const int epilogue = static_cast<int>(options.activation) | (options.bias ? GEMMLT_EPILOGUE_BIAS : 0);
    if (epilogue != 0) desc.set(GEMMLT_MATMUL_DESC_EPILOGUE, static_cast<gemmltEpilogue_t>(epilogue));
    if (options.bias) {
      desc.set(GEMMLT_MATMUL_DESC_BIAS_POINTER, options.bias->data);
      desc.set(GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, options.bias->type);
    }
    if (options.scaleA != nullptr) desc.set(GEMMLT_MATMUL_DESC_A_SCALE_POINTER, options.scaleA);
    if (options.scaleB != nullptr) desc.set(GEMMLT_MATMUL_DESC_B_SCALE_POINTER, options.scaleB);
    if (options.scaleD != nullptr) desc.set(GEMMLT_MATMUL_DESC_D_SCALE_POINTER, options.scaleD);
    if (options.uniformity != GEMMLT_UNIFORM_OFF)
      desc.set(GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT, options.uniformity);
    if (options.gateLayout != GEMMLT_GATE_HALVES)
      desc.set(GEMMLT_MATMUL_DESC_GATE_LAYOUT, options.gateLayout);
    const auto c = options.c.value_or(Matrix<const void>{{d.elements.data, d.elements.type}, d.shape});
    const auto layoutOf = [&](const auto& matrix) {
      return detail::layoutOf(matrix.elements.type, matrix.shape, d.shape.batchCount);
    };
    check(gemmltMatmul(handle, desc, &alpha, a.elements.data, layoutOf(a), b.elements.data, layoutOf(b),
                       &beta, c.elements.data, layoutOf(c), d.elements.data, layoutOf(d), nullptr,
                       options.workspace, options.workspaceBytes, options.stream));
  };
  if (a.elements.type == GEMMLT_R_64F) return run(GEMMLT_COMPUTE_64F, options.alpha, options.beta);
  if (a.elements.type == GEMMLT_R_8I && (d.elements.type == GEMMLT_R_32I || d.elements.type == GEMMLT_R_8I)) {
    return run(GEMMLT_COMPUTE_32I, detail::exactly<int32_t>(options.alpha, "with i8 inputs, alpha"),
               detail::exactly<int32_t>(options.beta, "with i8 inputs, beta"));
  }
  const bool emulated = options.emulatedF32 && a.elements.type == GEMMLT_R_32F;
  const gemmltComputeType_t full = emulated ? GEMMLT_COMPUTE_32F_EMULATED_16BFX9 : GEMMLT_COMPUTE_32F;
  run(options.tf32 ? GEMMLT_COMPUTE_32F_FAST_TF32 : full, static_cast<float>(options.alpha),
      static_cast<float>(options.beta));
}

}  // namespace v1
}  // namespace gemmlt

#endif
