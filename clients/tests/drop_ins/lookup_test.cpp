// What dlsym answers under the drop-ins. The suites for JAX's wheel and for opened libraries run what it
// gives.
#include "clients/tests/drop_ins/gemm.hpp"

namespace gemmlt::tests {
namespace {

std::string fileOf(void* address) {
  Dl_info object{};
  return dladdr(address, &object) != 0 ? object.dli_fname : "";
}

// The wheel's dependency is in local scope, so only a lookup that is the wheel's own finds it.
TEST(Lookup, AnswersRtldNextAndRtldDefaultForTheCaller) {
  for (void* scope : {RTLD_NEXT, RTLD_DEFAULT}) {
    EXPECT_TRUE(fileOf(kCublas.lookUpFromWheel(scope, "cublasGetMathMode"))
                    .ends_with("/libgemmlt_cublas_wheel_real.so"));
    EXPECT_EQ(dlsym(scope, "cublasGetMathMode"), nullptr);
  }
  EXPECT_TRUE(fileOf(kCublas.lookUpFromWheel(RTLD_NEXT, "cublasGemmEx"))
                  .ends_with("/libgemmlt_cublas_wheel_real.so"));
}

TEST(Lookup, FindsNoLibraryThatTheProgramLacks) {
  for (const char* symbol : {"cublasGemmEx", "cublasLtMatmul", "rocblas_sgemm", "noSuchName"}) {
    for (void* scope : {RTLD_DEFAULT, dlopen(nullptr, RTLD_LAZY), dlopen("libm.so.6", RTLD_LAZY)}) {
      EXPECT_EQ(dlsym(scope, symbol), nullptr) << symbol;
      const char* error = dlerror();
      EXPECT_TRUE(error != nullptr && std::string_view(error).ends_with(symbol)) << symbol;
    }
  }
}

TEST(Lookup, LeavesNoErrorWhereItSucceeds) {
  for (const Classic& classic : {kCublas, kOpenedCublas}) {
    for (const char* symbol : {"cublasGemmEx", "cublasGetMathMode"}) {
      EXPECT_NE(classic.find(symbol), nullptr);
      EXPECT_EQ(dlerror(), nullptr);
    }
  }
}

TEST(Lookup, ReplacesTheFunctionsOfOneCopyAndLeavesAnotherWhole) {
  Gemm(kOpenedCublas).expectOurs();
  Gemm({kCublas.wheel, true, true}).expectTheirs();
  Gemm(kCublas).expectOurs();
}

TEST(Lookup, HandsOverTheCallsOfAHandleThatWasMadeOutOfSight) {
  Gemm gemm({kCublas.wheel, true, false});
  ClassicHandle* handle = nullptr;
  reinterpret_cast<int (*)(ClassicHandle**)>(kOpenedCublas.lookUpFromWheel(RTLD_NEXT, "cublasCreate_v2"))(
      &handle);
  gemm.handle.reset(handle, std::default_delete<ClassicHandle>());
  gemm.function = kOpenedCublas.find("cublasGemmEx");
  gemm.expectTheirs();
}

}  // namespace
}  // namespace gemmlt::tests
