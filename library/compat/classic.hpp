// The GEMM calls of classic cuBLAS or rocBLAS. Each goes to the real library, unless gemmlt can run it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "library/compat/engine.hpp"

namespace gemmlt::compat {

// The arguments of any form of GEMM, in the real library's numbers. It is a key, so it has no padding.
struct Gemm {
  struct Matrix {
    int64_t type, ld, stride = 0;
    bool operator==(const Matrix&) const = default;
  };
  enum class Batch : int64_t { strided, pointerArrays };

  int64_t transA, transB, m, n, k;
  Matrix a, b, c, d;
  int64_t computeType;
  int64_t algo;
  int64_t flags = 0;
  int64_t batch = 1;
  Batch batchMode = Batch::strided;

  bool operator==(const Gemm&) const = default;
};

struct GemmPointers {
  const void *alpha, *a, *b, *beta, *c;
  void* d;
};

// What the program has set on a handle.
struct Setup {
  // The part of it that decides how a call is translated.
  struct Modes {
    int pointerMode = 0;  // Both libraries number these as we do.
    int mathMode = 0;
    int computeUnits = 0;
    gemmltUniformity_t uniformity = GEMMLT_UNIFORM_OFF;
    bool operator==(const Modes&) const = default;
  };
  // The real library's memory, until the call has been enqueued.
  using Loan = std::unique_ptr<struct OpaqueLoan, Status (*)(OpaqueLoan*)>;

  std::optional<std::span<std::byte>> workspace;
  Modes modes = {};
  Stream stream = nullptr;
  Loan loan{nullptr, nullptr};
};

// One copy of the real library.
class ClassicLibrary {
 public:
  explicit ClassicLibrary(const Copy& copy);
  ClassicLibrary(const ClassicLibrary&) = delete;

  Symbol operator[](const Entry& entry) const { return functions_[&entry - entries().data()]; }

  // The setup comes with the workspace that `noteWorkspaceOf` was last given.
  virtual Objection read(RealHandle handle, Setup& setup) const = 0;

 protected:
  ~ClassicLibrary() = default;

 private:
  std::vector<Symbol> functions_;
};

// What differs between the libraries.
struct ClassicVendor {
  std::span<const Value> operations, types, computeTypes;
  Status executionFailed;
  const ClassicLibrary* (*libraryOf)(const void* caller);
  // Heeds the algo, the flags and the math mode, which may change our compute type.
  Objection (*heedOptions)(const Gemm& gemm, int mathMode, int64_t& computeType);
};
extern const ClassicVendor kClassicVendor;
extern const Interface kClassic;

// Calls the real function of an entry.
template <class... Args>
Status forward(const ClassicLibrary* library, const Entry& entry, Args... arguments) {
  Status (*const function)(Args...) = library != nullptr ? (*library)[entry] : Symbol{};
  return callReal(function, arguments...);
}

// The copy that made the handle, else the caller's.
const ClassicLibrary* makerOf(const void* caller, RealHandle handle);
Status createHandle(const void* caller, const Entry& entry, RealHandle* handle);
Status destroyHandle(const void* caller, const Entry& entry, RealHandle handle);
// Nothing means that the real library is back to its own.
void noteWorkspaceOf(RealHandle handle, std::optional<std::span<std::byte>> workspace);

// Nothing if the call is for the real library.
std::optional<Status> runOnGemmlt(RealHandle handle, const Gemm& gemm, const GemmPointers& pointers);

// The body of every GEMM function. Its own arguments follow, for the real one.
template <class... Args>
Status serve(const void* caller, const Entry& entry, const Gemm& gemm, const GemmPointers& pointers,
             RealHandle handle, Args... arguments) {
  if (const auto status = runOnGemmlt(handle, gemm, pointers)) return *status;
  return forward(makerOf(caller, handle), entry, handle, arguments...);
}

}  // namespace gemmlt::compat

// NOLINTBEGIN(bugprone-macro-parentheses)
// The parameters that every form begins with.
#define GEMMLT_GEMM(function, Int, ...)                                                                \
  GEMMLT_INTERCEPT(kClassic, function, RealHandle handle, int transA, int transB, Int m, Int n, Int k, \
                   const void* alpha, __VA_ARGS__)
#define GEMMLT_SERVE(function, gemm, c, d, ...)                                                            \
  return serve(GEMMLT_CALLER, function##Entry, gemm, {alpha, a, b, beta, c, d}, handle, transA, transB, m, \
               n, k, alpha, __VA_ARGS__)

// The S, D or H forms, which both libraries declare alike.
#define GEMMLT_TYPED_GEMMS_OF(Int, single, strided, batched, type, computeType, algo)                       \
  GEMMLT_GEMM(single, Int, const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c,       \
              Int ldc) {                                                                                    \
    const Gemm gemm{transA,      transB,      m,           n,           k,   {type, lda},                   \
                    {type, ldb}, {type, ldc}, {type, ldc}, computeType, algo};                              \
    GEMMLT_SERVE(single, gemm, c, c, a, lda, b, ldb, beta, c, ldc);                                         \
  }                                                                                                         \
  GEMMLT_GEMM(strided, Int, const void* a, Int lda, int64_t strideA, const void* b, Int ldb,                \
              int64_t strideB, const void* beta, void* c, Int ldc, int64_t strideC, Int batch) {            \
    const Gemm::Matrix output{type, ldc, strideC};                                                          \
    const Gemm gemm{transA, transB,      m,    n, k,    {type, lda, strideA}, {type, ldb, strideB}, output, \
                    output, computeType, algo, 0, batch};                                                   \
    GEMMLT_SERVE(strided, gemm, c, c, a, lda, strideA, b, ldb, strideB, beta, c, ldc, strideC, batch);      \
  }                                                                                                         \
  GEMMLT_GEMM(batched, Int, const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c,      \
              Int ldc, Int batch) {                                                                         \
    const Gemm gemm{                                                                                        \
        transA,      transB,      m,           n,    k, {type, lda}, {type, ldb},                           \
        {type, ldc}, {type, ldc}, computeType, algo, 0, batch,       Gemm::Batch::pointerArrays};           \
    GEMMLT_SERVE(batched, gemm, c, c, a, lda, b, ldb, beta, c, ldc, batch);                                 \
  }
#define GEMMLT_TYPED_GEMMS(single, strided, batched, ...)               \
  GEMMLT_TYPED_GEMMS_OF(int32_t, single, strided, batched, __VA_ARGS__) \
  GEMMLT_TYPED_GEMMS_OF(int64_t, single##_64, strided##_64, batched##_64, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
