// A matmul that a framework runs over the drop-ins. The stand-ins compute nothing, so a right result is
// gemmlt's.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "clients/common/numbers.hpp"
#include "clients/common/runtime.hpp"
#include "clients/tests/drop_ins/framework.hpp"

namespace gemmlt::tests {

// The numbers in each library's header.
struct Lt {
  const char* wheel;
  int opT, compute32F, compute32I, computeTf32, executionFailed;
  int transA, transB, epilogue, bias, aux, scaleA, scaleB, pointerMode, batchCount, batchStride, order;
  const char* tf32Override;
};
inline constexpr Lt kHip{"hip_wheel", 112, 2, 9, 6,  5, 0, 1, 2,
                         3,           10,  5, 6, 13, 0, 1, 3, "HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32"};
inline constexpr Lt kCuda{"cuda_wheel",          1, 68, 72, 77, 13, 3, 4, 7, 8, 11, 17, 18, 2, 5, 6, 1,
                          "NVIDIA_TF32_OVERRIDE"};
// It links no cuBLASLt, but opens the other wheel's.
inline constexpr Lt kJax = [] {
  Lt lt = kCuda;
  lt.wheel = "jax_wheel";
  return lt;
}();
inline constexpr int kScaleModeA = 31;
inline constexpr int kScaleModeB = 32;

inline void PrintTo(const Lt& lt, std::ostream* out) { *out << lt.wheel; }

// In local scope, as Python loads an extension.
inline void* load(const std::string& name) {
  void* module = dlopen((GEMMLT_WHEELS "/libgemmlt_" + name + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return module;
}

inline auto* matmulOf(const std::string& wheel) {
  return reinterpret_cast<decltype(&frameworkMatmul)>(dlsym(load(wheel), "frameworkMatmul"));
}

// Device memory that lasts as long as this does.
class Memory {
 public:
  explicit Memory(gemmltBackend_t backend) : runtime(backend) {}

  std::byte* upload(std::span<const std::byte> host) {
    std::byte* device = buffers_.emplace_back(runtime.allocate(host.size())).get();
    queue.upload(device, host);
    return device;
  }

  std::byte* upload(DataType type, int64_t count, double (*value)(int64_t)) {
    std::vector<std::byte> host(clients::bytesFor(type, count));
    for (int64_t i = 0; i < count; ++i) clients::storeElement(host.data(), type, i, value(i));
    return upload(host);
  }

  bool isWrittenBy(std::span<std::byte> device, const std::function<void()>& action) const {
    constexpr std::byte kMarker{0x7B};
    queue.fill(device.data(), kMarker, device.size());
    action();
    std::vector<std::byte> after(device.size());
    queue.download(after, device.data());
    return after != std::vector(device.size(), kMarker);
  }

  clients::Runtime runtime;
  clients::Queue queue{runtime};

 private:
  std::vector<clients::Buffer> buffers_;
};

// D = A^T * B, of whole numbers that every type holds exactly.
class Layer : public Memory {
 public:
  static constexpr int kM = 24;
  static constexpr int kN = 12;

  static double a(int64_t i) { return i * 7 % 5 - 2; }
  static double b(int64_t i) { return i * 5 % 3 - 1; }
  static double c(int64_t i) { return i % 9 - 4; }

  explicit Layer(const Lt& lt, DataType input = DataType::bf16, DataType output = DataType::bf16, int k = 32,
                 int batch = 1, gemmltBackend_t backend = GEMMLT_BACKEND_HIP)
      : Memory(backend), matmul_(matmulOf(lt.wheel)), output_(output), k_(k), count_(kM * kN * batch) {
    const auto layoutOf = [&](DataType type, uint64_t rows, uint64_t columns) {
      LtLayout layout{static_cast<int>(type), rows, columns};
      if (batch > 1) layout.settings = {{lt.batchCount, batch}, {lt.batchStride, int64_t(rows * columns), 8}};
      return layout;
    };
    call = {.computeType = lt.compute32F,
            .scaleType = GEMMLT_R_32F,
            .settings = {{lt.transA, lt.opT}},
            .layouts = {layoutOf(input, k, kM), layoutOf(input, k, kN), layoutOf(output, kM, kN),
                        layoutOf(output, kM, kN)},
            .alpha = &alpha,
            .a = upload(input, k * kM * batch, a),
            .b = upload(input, k * kN * batch, b),
            .beta = &beta,
            .d = upload(output, count_, c),
            .workspace = nullptr,
            .stream = queue.stream()};
  }

  void set(int attribute, int64_t value, size_t size = 4) {
    call.settings.push_back({attribute, value, size});
  }
  void point(int attribute, const void* to) { set(attribute, reinterpret_cast<intptr_t>(to), sizeof(to)); }
  LtOutcome run() const { return matmul_(call); }

  // `expected` gets the product and the element's index.
  using Formula = std::function<double(double, int64_t)>;
  static double product(double sum, int64_t) { return sum; }
  static double untouched(double, int64_t index) { return c(index); }

  void expectD(const Formula& expected) const {
    std::vector<std::byte> host(clients::bytesFor(output_, count_));
    queue.download(host, static_cast<std::byte*>(call.d));
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t row = i / (kM * kN) * kM + i % kM;
      double sum = 0;
      for (int l = 0; l < k_; ++l) sum += a(row * k_ + l) * b(i / kM * k_ + l);
      ASSERT_EQ(clients::loadElement(host.data(), output_, i), expected(sum, i)) << "at " << i;
    }
  }

  void expectOurs(const Formula& expected = product) const { expectRun(0, expected); }
  void expectTheirs() const { expectRun(1, untouched); }

  float alpha = 1;
  float beta = 0;
  LtCall call;

 private:
  void expectRun(int realMatmuls, const Formula& expected) const {
    const LtOutcome outcome = run();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.realMatmuls, realMatmuls);
    expectD(expected);
  }

  decltype(&frameworkMatmul) matmul_;
  DataType output_;
  int k_;
  int64_t count_;
};

// A layer whose K gemmlt splits if it may, and a large buffer that it passes as its workspace, as PyTorch
// does.
class DeepLayer : public Layer {
 public:
  static constexpr size_t kWorkspaceBytes = 1 << 20;

  // The drop-in remembers algos, so each of these gets a new one.
  explicit DeepLayer(const Lt& lt) : Layer(lt, DataType::f32, DataType::f32, 8192) {
    static int algos = 0;
    call.preferences = {{0, ++algos}};
    call.workspace = workspace_.get();
    call.workspaceLimit = call.workspaceBytes = kWorkspaceBytes;
  }

  // Runs it on gemmlt.
  bool writesWorkspace() const {
    return isWrittenBy({workspace_.get(), kWorkspaceBytes}, [&] { expectOurs(); });
  }

 private:
  clients::Buffer workspace_ = runtime.allocate(kWorkspaceBytes);
};

// Sets the variables for a new process, and expects its standard error to match.
inline void expectLog(std::initializer_list<std::array<const char*, 2>> variables,
                      const std::function<void()>& body, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  EXPECT_EXIT((body(), std::exit(testing::Test::HasFailure())), testing::ExitedWithCode(0), pattern);
  for (const auto& [name, value] : variables) unsetenv(name);
}

}  // namespace gemmlt::tests
