// Descriptors, bad input, and how the library finds its catalogs.
#include <dlfcn.h>

#include <algorithm>
#include <set>
#include <thread>

#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

struct Attribute {
  int number;
  size_t bytes;
  uint64_t initial;
  uint64_t changed;
};

// All are set before any is read again, so two attributes that shared a field would be noticed.
template <class Object, class Enum>
void expectAttributes(Object* object, gemmltStatus_t (*setter)(Object*, Enum, const void*, size_t),
                      gemmltStatus_t (*getter)(Object*, Enum, void*, size_t, size_t*),
                      std::initializer_list<Attribute> attributes) {
  const auto get = [&](const Attribute& attribute) {
    uint64_t value = 0;
    size_t written = 0;
    EXPECT_EQ(getter(object, Enum(attribute.number), &value, sizeof value, &written), kOk);
    EXPECT_EQ(written, attribute.bytes);
    return value;
  };
  for (const Attribute& attribute : attributes) {
    SCOPED_TRACE(attribute.number);
    const auto name = Enum(attribute.number);
    uint64_t scratch = 0;
    size_t needed = 0;
    EXPECT_EQ(getter(object, name, nullptr, 0, &needed), kOk);
    EXPECT_EQ(needed, attribute.bytes);
    EXPECT_TRUE(failed(getter(object, name, &scratch, needed - 1, nullptr), kInvalid, {"sizeInBytes"}));
    EXPECT_TRUE(failed(setter(object, name, &attribute.changed, needed - 1), kInvalid, {"sizeInBytes"}));
    EXPECT_TRUE(failed(setter(object, name, nullptr, needed), kInvalid, {"buffer is null"}));
    EXPECT_TRUE(failed(setter(nullptr, name, &scratch, needed), kInvalid, {"is null"}));
    EXPECT_EQ(get(attribute), attribute.initial);
    EXPECT_EQ(setter(object, name, &attribute.changed, needed), kOk);
  }
  for (const Attribute& attribute : attributes)
    EXPECT_EQ(get(attribute), attribute.changed) << attribute.number;
  const uint64_t zero = 0;
  EXPECT_TRUE(failed(setter(object, Enum(777), &zero, sizeof zero), kInvalid, {"attribute is 777"}));
}

// Attributes and values are given by number, as compiled programs have them.
TEST(Attributes, OfALayout) {
  gemmltMatrixLayout_t layout = nullptr;
  ASSERT_EQ(gemmltMatrixLayoutCreate(&layout, GEMMLT_R_16BF, 5, 6, 7), kOk);
  expectAttributes(layout, gemmltMatrixLayoutSetAttribute, gemmltMatrixLayoutGetAttribute,
                   {{0, 4, 1, 9},
                    {1, 8, 0, 1ULL << 40},
                    {2, 4, 14, 28},
                    {3, 4, 0, 100},
                    {4, 8, 5, 1ULL << 41},
                    {5, 8, 6, 1ULL << 42},
                    {6, 8, 7, 1ULL << 43},
                    {7, 4, 0, 1}});
  EXPECT_EQ(gemmltMatrixLayoutDestroy(layout), kOk);
}

TEST(Attributes, OfAMatmulDescriptor) {
  gemmltMatmulDesc_t desc = nullptr;
  ASSERT_EQ(gemmltMatmulDescCreate(&desc, GEMMLT_COMPUTE_32F, GEMMLT_R_32F), kOk);
  expectAttributes(
      desc, gemmltMatmulDescSetAttribute, gemmltMatmulDescGetAttribute,
      {{0, 4, 111, 112},    {1, 4, 111, 113}, {2, 4, 1, 36},    {3, 8, 0, 300}, {4, 4, 255, 14},
       {5, 8, 0, 500},      {6, 8, 0, 600},   {7, 8, 0, 700},   {8, 8, 0, 800}, {9, 8, 0, 900},
       {10, 8, 0, 1000},    {11, 8, 0, 11},   {12, 8, 0, 12},   {13, 4, 0, 4},  {14, 8, 0, 1400},
       {22, 4, 255, 28},    {31, 4, 0, 2},    {32, 4, 0, 3},    {33, 4, 0, 33}, {100, 4, 255, 1000},
       {101, 4, 255, 1001}, {102, 4, 0, 102}, {103, 4, 0, 103}, {2000, 1, 0, 1}});
  EXPECT_EQ(gemmltMatmulDescDestroy(desc), kOk);
}

TEST(Attributes, OfAPreference) {
  gemmltMatmulPreference_t preference = nullptr;
  ASSERT_EQ(gemmltMatmulPreferenceCreate(&preference), kOk);
  expectAttributes(preference, gemmltMatmulPreferenceSetAttribute, gemmltMatmulPreferenceGetAttribute,
                   {{0, 4, 0, 1}, {1, 8, 0, 1ULL << 40}, {2, 4, 0, 7}});
  EXPECT_EQ(gemmltMatmulPreferenceDestroy(preference), kOk);
}

TEST(Attributes, OfGroups) {
  gemmltGroupedDesc_t groups = nullptr;
  ASSERT_EQ(gemmltGroupedDescCreate(&groups, 5), kOk);
  expectAttributes(groups, gemmltGroupedDescSetAttribute, gemmltGroupedDescGetAttribute,
                   {{2000, 4, 5, 1},
                    {2001, 4, 2000, 2001},
                    {2002, 8, 0, 2},
                    {2003, 8, 0, 3},
                    {2004, 8, 0, 4},
                    {2005, 8, 0, 5},
                    {2006, 8, 0, 6},
                    {2007, 8, 0, 7},
                    {2008, 8, 0, 8},
                    {2009, 8, 0, 9},
                    {2010, 8, 0, 10},
                    {2011, 8, 0, 11},
                    {2012, 4, 16, 12},
                    {2013, 8, 0, 13},
                    {2014, 8, 0, 14},
                    {2015, 8, 0, 15},
                    {2016, 8, 0, 16},
                    {2017, 8, 0, 17},
                    {2018, 4, 0, 18}});
  EXPECT_EQ(gemmltGroupedDescDestroy(groups), kOk);
}

TEST(Attributes, OfAMatrixTransform) {
  gemmltMatrixTransformDesc_t desc = nullptr;
  ASSERT_EQ(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_16F), kOk);
  expectAttributes(desc, gemmltMatrixTransformDescSetAttribute, gemmltMatrixTransformDescGetAttribute,
                   {{0, 4, 2, 14},
                    {1, 4, 0, 1},
                    {2, 4, 111, 112},
                    {3, 4, 111, 113},
                    {2000, 4, 0, 1},
                    {2001, 8, 0, 1ULL << 40}});
  EXPECT_EQ(gemmltMatrixTransformDescDestroy(desc), kOk);
}

TEST(BadInput, UnknownEnumValuesChangeNothing) {
  gemmltMatrixLayout_t layout = nullptr;
  gemmltMatmulDesc_t desc = nullptr;
  gemmltHandle_t created = nullptr;
  EXPECT_TRUE(
      failed(gemmltMatrixLayoutCreate(&layout, gemmltDataType_t(99), 1, 1, 1), kInvalid, {"type is 99"}));
  EXPECT_TRUE(failed(gemmltMatmulDescCreate(&desc, gemmltComputeType_t(68), GEMMLT_R_32F), kInvalid,
                     {"computeType is 68"}));
  EXPECT_TRUE(failed(gemmltCreateOn(&created, gemmltBackend_t(1)), kInvalid, {"backend is 1"}));
  EXPECT_TRUE(layout == nullptr && desc == nullptr && created == nullptr);

  Call call;
  EXPECT_TRUE(mentions(refusalOf([&] { set(call, GEMMLT_MATMUL_DESC_TRANSA, 1); }), {"TRANSA is 1"}));
  EXPECT_TRUE(mentions(refusalOf([&] { set(call, GEMMLT_MATMUL_DESC_EPILOGUE, 3); }), {"EPILOGUE is 3"}));
  EXPECT_TRUE(call.runsCorrectly());
}

TEST(BadInput, NullArguments) {
  EXPECT_TRUE(failed(gemmltCreate(nullptr), kInvalid, {"gemmltCreate", "handle is null"}));
  EXPECT_TRUE(failed(gemmltDestroy(nullptr), GEMMLT_STATUS_NOT_INITIALIZED, {"handle is null"}));
  EXPECT_TRUE(failed(gemmltMatrixLayoutCreate(nullptr, GEMMLT_R_32F, 1, 1, 1), kInvalid, {"layout is null"}));
  EXPECT_TRUE(failed(gemmltMatmulDescDestroy(nullptr), kInvalid, {"desc is null"}));
  EXPECT_TRUE(failed(gemmltGetVersion(handle().get(), nullptr), kInvalid, {"version is null"}));

  const Call call;
  const clients::Descriptors& s = call.descriptors;
  const clients::MatmulMemory& memory = call.memory;
  const auto matmul = [&](gemmltHandle_t on, const void* alpha, const void* beta) {
    return gemmltMatmul(on, s.desc.get(), alpha, memory.a, s.a.get(), memory.b, s.b.get(), beta, memory.c,
                        s.c.get(), memory.d, s.d.get(), nullptr, nullptr, 0, nullptr);
  };
  EXPECT_TRUE(failed(matmul(nullptr, &s.alpha, &s.beta), GEMMLT_STATUS_NOT_INITIALIZED, {"handle is null"}));
  EXPECT_TRUE(failed(matmul(handle().get(), nullptr, &s.beta), kInvalid, {"alpha is null"}));
  EXPECT_TRUE(failed(matmul(handle().get(), &s.alpha, nullptr), kInvalid, {"beta is null"}));

  gemmltMatmulHeuristicResult_t result{};
  int count = -1;
  const auto heuristic = [&](gemmltMatmulPreference_t preference, int wanted, auto* results, int* found) {
    return gemmltMatmulAlgoGetHeuristic(handle().get(), s.desc.get(), s.a.get(), s.b.get(), s.c.get(),
                                        s.d.get(), preference, wanted, results, found);
  };
  EXPECT_TRUE(failed(heuristic(nullptr, 1, &result, &count), kInvalid, {"preference is null"}));
  EXPECT_TRUE(
      failed(heuristic(s.preference.get(), 0, &result, &count), kInvalid, {"requestedAlgoCount is 0"}));
  EXPECT_TRUE(
      failed(heuristic(s.preference.get(), 1, &result, nullptr), kInvalid, {"returnAlgoCount is null"}));
  EXPECT_EQ(count, -1);
}

using S = clients::Descriptors;

TEST(BadInput, Pointers) {
  expectRefusal(kInvalid, {"A is null"}, [](Call& call, S&) { call.memory.a = nullptr; });
  expectRefusal(kInvalid, {"B is null"}, [](Call& call, S&) { call.memory.b = nullptr; });
  expectRefusal(kInvalid, {"C is null"}, [](Call& call, S&) { call.memory.c = nullptr; });
  expectRefusal(kInvalid, {"D is null"}, [](Call& call, S&) { call.memory.d = nullptr; });
  expectRefusal(kInvalid, {"desc is null"}, [](Call&, S& s) { s.desc = nullptr; });
  expectRefusal(kInvalid, {"cLayout is null"}, [](Call&, S& s) { s.c = nullptr; });
  expectRefusal(kInvalid, {"B is 0x", "2-byte"}, [](Call& call, S&) { call.memory.b += 1; });
  expectRefusal(kInvalid, {"D is 0x", "4-byte"}, [](Call& call, S&) { call.memory.d += 2; });
  expectRefusal(kInvalid, {"D is", "overlap A"}, [](Call& call, S&) { call.memory.a = call.memory.d; });
  expectRefusal(kInvalid, {"BIAS_POINTER is null"},
                [](Call& call, S&) { set(call, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_BIAS); });
  expectRefusal(kInvalid, {"workspace is null", "64"},
                [](Call& call, S&) { call.memory.workspace = {static_cast<std::byte*>(nullptr), 64}; });
  expectRefusal(kInvalid, {"one buffer", "0 and 64"}, [](Call& call, S& s) {
    call.memory.c = call.memory.d;
    set(s.c, GEMMLT_MATRIX_LAYOUT_LD, 0L);
  });
}

TEST(BadInput, Shapes) {
  constexpr auto kRows = GEMMLT_MATRIX_LAYOUT_ROWS;
  constexpr auto kColumns = GEMMLT_MATRIX_LAYOUT_COLS;
  constexpr auto kLd = GEMMLT_MATRIX_LAYOUT_LD;
  constexpr auto kCount = GEMMLT_MATRIX_LAYOUT_BATCH_COUNT;
  constexpr auto kStride = GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
  expectRefusal(kInvalid, {"A is stored as 63 x 32", "64 x 32"}, [](Call&, S& s) { set(s.a, kRows, 63L); });
  expectRefusal(kInvalid, {"B is stored as 31 x 48", "k = 32"}, [](Call&, S& s) { set(s.b, kRows, 31L); });
  expectRefusal(kInvalid, {"C is stored as 64 x 47"}, [](Call&, S& s) { set(s.c, kColumns, 47L); });
  expectRefusal(kInvalid, {"B is stored as 32 x 48", "48 x 32", "NT"},
                [](Call& call, S&) { set(call, GEMMLT_MATMUL_DESC_TRANSB, GEMMLT_OP_T); });
  expectRefusal(kInvalid, {"dimension of A is 63", "64 rows"}, [](Call&, S& s) { set(s.a, kLd, 63L); });
  expectRefusal(kInvalid, {"dimension of C is -64"}, [](Call&, S& s) { set(s.c, kLd, -64L); });
  expectRefusal(kInvalid, {"dimension of D is 0"}, [](Call&, S& s) { set(s.d, kLd, 0L); });
  expectRefusal(kInvalid, {"count of B is 1", "D, 2"}, [](Call&, S& s) { set(s.b, kCount, 1); });
  expectRefusal(kInvalid, {"count of D is 0"}, [](Call&, S& s) { set(s.d, kCount, 0); });
  expectRefusal(kInvalid, {"stride of A is -1"}, [](Call&, S& s) { set(s.a, kStride, -1L); });
  expectRefusal(kInvalid, {"stride of D is 0", "overlap"}, [](Call&, S& s) { set(s.d, kStride, 0L); });
  expectRefusal(kInvalid, {"below 2^63"}, [](Call&, S& s) { set(s.a, kColumns, -1L); });
  expectRefusal(kInvalid, {"A is", "overflows"}, [](Call&, S& s) { set(s.a, kLd, 1L << 57); });
  expectRefusal(kInvalid, {"D is", "overflows"}, [](Call&, S& s) { set(s.d, kStride, INT64_MAX); });
  expectRefusal(kInvalid, {"SM_COUNT_TARGET is -1"},
                [](Call& call, S&) { set(call, GEMMLT_MATMUL_DESC_SM_COUNT_TARGET, -1); });
}

TEST(BadInput, BatchesOfDAreRefusedExactlyWhenTheyShareAnElement) {
  clients::MatmulCase matmul = smallCase(3, 3, 8, 3);
  for (int64_t ld = 3; ld < 14; ++ld) {
    for (int64_t stride = 0; stride < 34; ++stride) {
      matmul.problem.d = {ld, stride};
      std::set<int64_t> elements;
      for (int64_t i = 0; i < 27; ++i) elements.insert(matmul.d().offset(i % 3, i / 3 % 3, i / 9));
      const std::string refusal = refusalOf([&] { S(matmul, {}, 0).heuristic(handle(), 1); });
      EXPECT_TRUE(mentions(refusal, {elements.size() == 27 ? "accepted" : "overlap"})) << ld << ' ' << stride;
    }
  }
}

TEST(BadInput, Types) {
  constexpr auto kType = GEMMLT_MATRIX_LAYOUT_TYPE;
  expectRefusal(kInvalid, {"C is R_16F", "D, R_32F"}, [](Call&, S& s) { set(s.c, kType, GEMMLT_R_16F); });
  expectRefusal(kUnsupported, {"A of R_16F, B of R_16BF"},
                [](Call&, S& s) { set(s.b, kType, GEMMLT_R_16BF); });
  expectRefusal(kUnsupported, {"COMPUTE_64F"},
                [](Call& call, S&) { setComputeTypes(call, GEMMLT_COMPUTE_64F, GEMMLT_R_64F); });
  expectRefusal(kUnsupported, {"scaleType is R_16F", "R_32F"},
                [](Call& call, S&) { setComputeTypes(call, GEMMLT_COMPUTE_32F, GEMMLT_R_16F); });
  expectRefusal(kUnsupported, {"BIAS_DATA_TYPE is R_64F"}, [](Call& call, S&) {
    set(call, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_BIAS);
    set(call, GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, GEMMLT_R_64F);
  });
  expectRefusal(kUnsupported, {"EPILOGUE_GELU needs f32"}, [](Call& call, S& s) {
    for (const auto& layout : {s.a, s.b, s.c, s.d}) set(layout, kType, GEMMLT_R_64F);
    setComputeTypes(call, GEMMLT_COMPUTE_64F, GEMMLT_R_64F);
    set(call, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_GELU);
  });
}

TEST(Api, WhatIsNotReadMayBeNull) {
  clients::MatmulCase matmul = smallCase(16, 8, 24);
  matmul.beta = -0.0;
  Call withoutC(matmul);
  withoutC.memory.c = nullptr;
  EXPECT_TRUE(withoutC.runsCorrectly());

  Call withoutK(smallCase(16, 8, 0));
  withoutK.memory.a = withoutK.memory.b = nullptr;
  withoutK.descriptors.alpha = Scalar::of(INFINITY);
  EXPECT_TRUE(withoutK.runsCorrectly());

  Call empty(smallCase(0, 8, 24));
  empty.memory = {};
  EXPECT_EQ(empty.run(&empty.offers().at(0).algo), kOk) << gemmltGetLastError();
}

TEST(Api, Compute16FRunsAs32FWithEitherScaleType) {
  Call call;
  setComputeTypes(call, GEMMLT_COMPUTE_16F, GEMMLT_R_32F);
  EXPECT_TRUE(call.runsCorrectly());
  setComputeTypes(call, GEMMLT_COMPUTE_16F, GEMMLT_R_16F);
  call.descriptors.alpha = Scalar::of(Half(2));
  call.descriptors.beta = Scalar::of(Half(-1));
  EXPECT_TRUE(call.runsCorrectly());
}

TEST(Api, FastComputeTypesRunOnAnyInputsThat32FTakes) {
  for (const DataType input : {DataType::f16, DataType::bf16, DataType::f32}) {
    clients::MatmulCase matmul = smallCase(16, 8, 24);
    matmul.problem.types.a = matmul.problem.types.b = input;
    if (std::ranges::count(catalog().solutions, matmul.problem.types, &Solution::types) == 0) continue;
    Call call(matmul);
    for (const auto fast :
         {GEMMLT_COMPUTE_32F_FAST_16F, GEMMLT_COMPUTE_32F_FAST_16BF, GEMMLT_COMPUTE_32F_FAST_TF32}) {
      setComputeTypes(call, fast, GEMMLT_R_32F);
      EXPECT_TRUE(call.runsCorrectly()) << fast;
    }
  }
}

TEST(Api, TheLastErrorBelongsToItsThreadAndOutlastsSuccess) {
  ASSERT_NE(gemmltDestroy(nullptr), kOk);
  std::thread([] {
    EXPECT_STREQ(gemmltGetLastError(), "");
    EXPECT_TRUE(failed(gemmltMatmulDescDestroy(nullptr), kInvalid, {"desc"}));
  }).join();
  int version = 0;
  EXPECT_EQ(gemmltGetVersion(handle().get(), &version), kOk);
  EXPECT_EQ(version, GEMMLT_VERSION_MAJOR * 100000 + GEMMLT_VERSION_MINOR * 100 + GEMMLT_VERSION_PATCH);
  EXPECT_STREQ(gemmltGetLastError(), "gemmltDestroy: handle is null");
  EXPECT_STREQ(gemmltGetStatusName(gemmltStatus_t(8)), "GEMMLT_STATUS_ARCH_MISMATCH");
  EXPECT_STREQ(gemmltGetStatusName(gemmltStatus_t(99)), "not a gemmltStatus_t");
}

std::filesystem::path libraryPath() {
  Dl_info library{};
  dladdr(gemmltGetStatusName(kOk), &library);
  return std::filesystem::canonical(library.dli_fname);
}

// A copy, as this program has loaded the library already.
const Scenario kChangeDirectory("change directory", [] {
  const TemporaryFolder folder;
  std::filesystem::copy_file(libraryPath(), folder.path() / "copy.so");
  std::filesystem::create_directory_symlink(libraryPath().replace_filename("gemmlt"),
                                            folder.path() / "gemmlt");
  std::filesystem::current_path(folder.path());
  void* copy = dlopen("./copy.so", RTLD_NOW);
  ASSERT_NE(copy, nullptr) << dlerror();
  std::filesystem::current_path("/");
  gemmltHandle_t created = nullptr;
  ASSERT_EQ(reinterpret_cast<decltype(&gemmltCreate)>(dlsym(copy, "gemmltCreate"))(&created), kOk);
  EXPECT_EQ(reinterpret_cast<decltype(&gemmltDestroy)>(dlsym(copy, "gemmltDestroy"))(created), kOk);
});

TEST(Api, ALibraryLoadedByARelativePathFindsItsCatalogsFromAnyDirectory) { runChild(kChangeDirectory, {}); }

}  // namespace
}  // namespace gemmlt::test
