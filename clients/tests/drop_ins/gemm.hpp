// A call of classic cuBLAS or rocBLAS over the drop-ins. Its arguments are listed from the libraries'
// documentation, with nothing of the drop-ins' own declarations.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "clients/tests/drop_ins/layer.hpp"
#include "clients/tests/drop_ins/real_classic.hpp"

namespace gemmlt::tests {

struct Classic {
  const char* wheel;
  bool isCublas;
  bool looksUp;  // It takes each function from the real library with dlsym.

  void* find(const std::string& symbol) const {
    if (looksUp) return dlsym(load(wheel + std::string("_real")), symbol.c_str());
    return lookUpFromWheel(RTLD_DEFAULT, symbol);
  }

  void* lookUpFromWheel(void* scope, const std::string& symbol) const {
    void* address = nullptr;
    reinterpret_cast<void (*)(void*, const char*, void**)>(dlsym(load(wheel), "frameworkLookUp"))(
        scope, symbol.c_str(), &address);
    return address;
  }

  template <class... Args>
  int call(const char* cublasName, const char* rocblasName, Args... arguments) const {
    return reinterpret_cast<int (*)(Args...)>(find(isCublas ? cublasName : rocblasName))(arguments...);
  }

  std::shared_ptr<ClassicHandle> create() const {
    ClassicHandle* handle = nullptr;
    if (looksUp) {
      call("cublasCreate_v2", "rocblas_create_handle", &handle);
    } else {
      handle = reinterpret_cast<ClassicHandle* (*)()>(dlsym(load(wheel), "frameworkCreate"))();
    }
    return {handle, [*this](ClassicHandle* made) {
              EXPECT_EQ(call("cublasDestroy_v2", "rocblas_destroy_handle", made), 0);
            }};
  }

  int numberOf(DataType type) const {
    using enum DataType;
    static const std::map<DataType, int> kRocblas{{f16, 150}, {f32, 151}, {f64, 152},
                                                  {i8, 160},  {i32, 162}, {bf16, 168}};
    return isCublas ? static_cast<int>(type) : kRocblas.at(type);
  }

  int computeTypeOf(DataType type) const {
    using enum DataType;
    static const std::map<DataType, int> kCublas{{f16, 64}, {f32, 68}, {f64, 70}, {i32, 72}};
    return isCublas ? kCublas.at(type) : numberOf(type);
  }
};
inline constexpr Classic kCublas{"cublas_wheel", true, false};
inline constexpr Classic kRocblas{"rocblas_wheel", false, false};
inline constexpr Classic kOpenedCublas{"other_cublas_wheel", true, true};
inline constexpr Classic kOpenedRocblas{"rocblas_wheel", false, true};

inline void PrintTo(const Classic& classic, std::ostream* out) {
  *out << (classic.looksUp ? "opened_" : "") << classic.wheel;
}

enum class Batch { none, strided, pointers };
enum class Typing { byName, ex, sgemmEx };

struct Form {
  DataType input = DataType::bf16, output = input, compute = DataType::f32;
  Typing typing = Typing::ex;
  Batch batch = Batch::none;
  bool wide = false;  // A _64 name.
};

struct Sizes {
  int64_t m = 24, n = 12, k = 32, batch = 3;
  bool transA = true, transB = false;
};

// C = 2 * op(A) * op(B) - 3 * C, of whole numbers that every type holds exactly. rocBLAS's Ex forms write to
// a D of their own. No two leading dimensions or strides are equal.
class Gemm : public Memory {
 public:
  explicit Gemm(const Classic& classic, Form form = {}, Sizes sizes = {},
                gemmltBackend_t backend = GEMMLT_BACKEND_HIP)
      : Memory(backend), classic_(classic), form_(form), sizes_(sizes) {
    const auto [m, n, k, batch, aIsT, bIsT] = sizes;
    count_ = form.batch == Batch::none ? 1 : batch;
    a_ = matrixOf(form.input, aIsT ? k : m, aIsT ? m : k, 8, Layer::a);
    b_ = matrixOf(form.input, bIsT ? n : k, bIsT ? k : n, 16, Layer::b);
    d_ = c_ = matrixOf(form.output, m, n, 32, Layer::c);
    if (hasD()) d_ = matrixOf(form.output, m, n, 40, Layer::c);
    const auto operation = [&](bool isT) { return (classic.isCublas ? 0 : 111) + (isT ? 1 : 0); };
    transA = operation(aIsT);
    transB = operation(bIsT);
    clients::storeElement(scalars_.data(), form.compute, 0, 2);
    clients::storeElement(&scalars_[8], form.compute, 0, -3);
    setStream(queue.stream());
  }

  void setStream(void* stream) const {
    EXPECT_EQ(classic_.call("cublasSetStream_v2", "rocblas_set_stream", handle.get(), stream), 0);
  }
  int setWorkspace(std::span<std::byte> memory) const {
    return classic_.call("cublasSetWorkspace_v2", "rocblas_set_workspace", handle.get(), memory.data(),
                         memory.size());
  }
  void moveScalarsToDevice() {
    handle->pointerMode = 1;
    deviceScalars_ = upload(scalars_);
  }

  std::string name() const {
    const auto pick = [&](const char* none, const char* strided, const char* pointers) {
      return std::array{none, strided, pointers}.at(static_cast<size_t>(form_.batch));
    };
    const bool byName = form_.typing != Typing::ex;
    const char letter = form_.compute == DataType::f16 ? 'H' : form_.compute == DataType::f64 ? 'D' : 'S';
    std::string name = classic_.isCublas ? "cublas" : "rocblas_";
    if (classic_.isCublas) {
      name += byName ? letter + std::string("gemm") : "Gemm";
      name += pick(form_.typing == Typing::byName && letter != 'H' ? "_v2" : "", "StridedBatched", "Batched");
    } else {
      if (byName) name += static_cast<char>(std::tolower(letter));
      name += pick("gemm", "gemm_strided_batched", "gemm_batched");
    }
    if (form_.typing != Typing::byName) name += classic_.isCublas ? "Ex" : "_ex";
    return form_.wide ? name + "_64" : name;
  }

  // Gives whether gemmlt ran it. Otherwise the real function must have got the same arguments.
  bool run() const {
    const std::vector<Argument> list = arguments();
    std::array<Word, 30> words{};
    std::ranges::transform(list, words.begin(), &Argument::word);
    const int before = handle->gemms;
    handle->argumentCount = list.size();
    const auto call = [&](auto... each) {
      return reinterpret_cast<int (*)(ClassicHandle*, decltype(each)...)>(
          function != nullptr ? function : classic_.find(name()))(handle.get(), each...);
    };
    EXPECT_EQ(std::apply(call, words), 0);
    if (handle->gemms == before) return true;
    EXPECT_EQ(handle->gemms, before + 1);
    EXPECT_EQ(handle->function, name());
    for (size_t i = 0; i < list.size(); ++i)
      EXPECT_EQ(handle->arguments.at(i) & list[i].mask, list[i].word & list[i].mask) << "argument " << i;
    return false;
  }

  // All of D's buffer, after that many runs on gemmlt.
  void expectD(int runs) const {
    std::vector<double> expected(d_.stride * count_);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = Layer::c(i);
    const auto [m, n, k, batch, aIsT, bIsT] = sizes_;
    for (int64_t i = 0; i < m * n * count_ * runs; ++i) {
      const int64_t row = i % m, column = i / m % n, matrix = i / (m * n) % count_;
      double sum = 0;
      for (int64_t l = 0; l < k; ++l) {
        sum += Layer::a(aIsT ? a_.at(l, row, matrix) : a_.at(row, l, matrix)) *
               Layer::b(bIsT ? b_.at(column, l, matrix) : b_.at(l, column, matrix));
      }
      double& d = expected[d_.at(row, column, matrix)];
      d = 2 * sum - 3 * (hasD() ? Layer::c(c_.at(row, column, matrix)) : d);
    }
    std::vector<std::byte> host(clients::bytesFor(form_.output, std::ssize(expected)));
    queue.download(host, d_.data);
    for (size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(clients::loadElement(host.data(), form_.output, i), expected[i]) << "at " << i;
  }

  void expectOurs() {
    EXPECT_TRUE(run());
    expectD(++runs_);
  }
  void expectTheirs() const {
    EXPECT_FALSE(run());
    expectD(runs_);
  }

 private:
  Classic classic_;
  Form form_;

 public:
  std::shared_ptr<ClassicHandle> handle = classic_.create();
  int transA, transB;
  int computeType = classic_.computeTypeOf(form_.compute);
  int algo = classic_.isCublas ? -1 : 0;
  int solutionIndex = 0;
  int flags = 0;
  std::optional<int> typeOfA;
  int64_t addedToSizes = 0;  // To each of them, and to every leading dimension and stride.
  int64_t addedToLda = 0;
  int64_t addedToBatch = 0;
  void* function = nullptr;  // In place of the one of its name.

 private:
  struct Matrix {
    DataType type;
    int64_t ld, stride;
    std::byte* data;
    std::byte* argument;

    int64_t at(int64_t row, int64_t column, int64_t matrix) const {
      return matrix * stride + column * ld + row;
    }
  };

  struct Argument {
    Word word, mask;
  };

  bool hasD() const { return !classic_.isCublas && form_.typing == Typing::ex; }

  Matrix matrixOf(DataType type, int64_t rows, int64_t columns, int64_t padding, double (*value)(int64_t)) {
    const int64_t ld = rows + padding;
    const int64_t stride = ld * (columns + 1);
    std::byte* data = upload(type, stride * count_, value);
    if (form_.batch != Batch::pointers) return {type, ld, stride, data, data};
    std::vector<std::byte*> pointers(count_);
    for (int64_t i = 0; i < count_; ++i) pointers[i] = data + clients::bytesFor(type, i * stride);
    return {type, ld, stride, data, upload(std::as_bytes(std::span(pointers)))};
  }

  std::vector<Argument> arguments() const {
    std::vector<Argument> list;
    const auto word = [&](Word value) { list.push_back({value, ~Word{0}}); };
    const auto pointer = [&](const void* value) { word(reinterpret_cast<Word>(value)); };
    // The upper half of an int's word may hold anything.
    const auto integer = [&](uint32_t value) { list.push_back({Word{0x5A5A} << 32 | value, UINT32_MAX}); };
    const auto size = [&](int64_t value) {
      form_.wide ? word(value + addedToSizes) : integer(value + addedToSizes);
    };
    const auto matrix = [&](const Matrix& operand) {
      const bool isA = &operand == &a_;
      pointer(operand.argument);
      if (form_.typing != Typing::byName)
        integer(isA && typeOfA ? *typeOfA : classic_.numberOf(operand.type));
      size(operand.ld + (isA ? addedToLda : 0));
      if (form_.batch == Batch::strided) word(operand.stride + addedToSizes);
    };
    const std::byte* scalars = deviceScalars_ != nullptr ? deviceScalars_ : scalars_.data();
    for (const int operation : {transA, transB}) integer(operation);
    for (const int64_t side : {sizes_.m, sizes_.n, sizes_.k}) size(side);
    pointer(scalars);
    matrix(a_);
    matrix(b_);
    pointer(scalars + 8);
    matrix(c_);
    if (hasD()) matrix(d_);
    if (form_.batch != Batch::none) size(count_ + addedToBatch);
    if (form_.typing == Typing::ex)
      for (const int option : {computeType, algo}) integer(option);
    if (hasD())
      for (const int option : {solutionIndex, flags}) integer(option);
    return list;
  }

  Sizes sizes_;
  int64_t count_;
  Matrix a_, b_, c_, d_;
  alignas(8) std::array<std::byte, 16> scalars_{};
  const std::byte* deviceScalars_ = nullptr;
  int runs_ = 0;
};

inline constexpr Form kF32{DataType::f32};
// gemmlt splits its K if it has a workspace.
inline constexpr Sizes kDeep{.k = 8192};
// What the drop-in allocates for a stream.
inline constexpr size_t kOwnWorkspaceBytes = size_t{32} << 20;

}  // namespace gemmlt::tests
