// The hip back end and the code objects, against ROCm's real headers and libraries. None of it needs a GPU.
#include <gtest/gtest.h>

#if __has_include( \
    <hip/hip_runtime_api.h>) && (__has_include(<amd_comgr/amd_comgr.h>) || __has_include(<amd_comgr.h>))

#define __HIP_PLATFORM_AMD__           // NOLINT(bugprone-reserved-identifier)
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#include "clients/tests/support.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/common/support/arguments.hpp"
#include "kernels/common/tiny/arguments.hpp"
#include "kernels/targets.hpp"
#include "library/backend/hip/runtime.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::test {
namespace {

// What the calling convention sees of a function: each value's size, and whether it is a pointer.
template <class Result, class... Parameters>
std::vector<std::pair<size_t, bool>> signatureOf(Result (* /*function*/)(Parameters...)) {
  return {{sizeof(Result), std::is_pointer_v<Result>},
          {sizeof(Parameters), std::is_pointer_v<Parameters>}...};
}

class RealHip : public testing::Test {
 protected:
  void SetUp() override {
    const auto library = SharedLibrary::open({"libamdhip64.so"});
    if (!library) GTEST_SKIP() << "libamdhip64.so is not on the library path";
    runtime = hip::Runtime{*library};  // Fails unless every symbol resolves.
  }

  std::optional<hip::Runtime> runtime;
};

#define EXPECT_DECLARED_AS(member, function)                                                \
  EXPECT_EQ(reinterpret_cast<void*>(runtime->member), runtime->library[#function].address); \
  EXPECT_EQ(signatureOf(runtime->member), signatureOf(static_cast<decltype(&(function))>(nullptr)))

TEST_F(RealHip, DeclaresEachFunctionAsWeDo) {
  EXPECT_DECLARED_AS(getErrorString, hipGetErrorString);
  EXPECT_DECLARED_AS(getLastError, hipGetLastError);
  EXPECT_DECLARED_AS(peekAtLastError, hipPeekAtLastError);
  EXPECT_DECLARED_AS(getVersion, hipRuntimeGetVersion);
  EXPECT_DECLARED_AS(getDeviceCount, hipGetDeviceCount);
  EXPECT_DECLARED_AS(getDevice, hipGetDevice);
  EXPECT_DECLARED_AS(setDevice, hipSetDevice);
  EXPECT_DECLARED_AS(deviceGetName, hipDeviceGetName);
  EXPECT_DECLARED_AS(deviceGetAttribute, hipDeviceGetAttribute);
  EXPECT_DECLARED_AS(exchangeCaptureMode, hipThreadExchangeStreamCaptureMode);
  EXPECT_DECLARED_AS(streamCreate, hipStreamCreateWithFlags);
  EXPECT_DECLARED_AS(streamWait, hipStreamSynchronize);
  EXPECT_DECLARED_AS(streamDestroy, hipStreamDestroy);
  EXPECT_DECLARED_AS(eventCreate, hipEventCreate);
  EXPECT_DECLARED_AS(eventRecord, hipEventRecord);
  EXPECT_DECLARED_AS(eventQuery, hipEventQuery);
  EXPECT_DECLARED_AS(eventDestroy, hipEventDestroy);
  EXPECT_DECLARED_AS(memoryAllocate, hipMalloc);
  EXPECT_DECLARED_AS(memoryFree, hipFree);
  EXPECT_DECLARED_AS(pointerGetAttribute, hipPointerGetAttribute);
  EXPECT_DECLARED_AS(hostRegister, hipHostRegister);
  EXPECT_DECLARED_AS(hostUnregister, hipHostUnregister);
  EXPECT_DECLARED_AS(hostGetDevicePointer, hipHostGetDevicePointer);
  EXPECT_DECLARED_AS(memsetAsync, hipMemsetAsync);
  EXPECT_DECLARED_AS(moduleLoad, hipModuleLoadData);
  EXPECT_DECLARED_AS(moduleGetFunction, hipModuleGetFunction);
  EXPECT_DECLARED_AS(launchKernel, hipModuleLaunchKernel);
}

TEST_F(RealHip, LaysOutThePropertiesAsWeDo) {
  EXPECT_EQ(signatureOf(runtime->getDeviceProperties),
            signatureOf(static_cast<decltype(&hipGetDeviceProperties)>(nullptr)));
  EXPECT_EQ(runtime->properties.architectureOffset, offsetof(hipDeviceProp_t, gcnArchName));
  EXPECT_GE(hip::kPropertiesBytes, sizeof(hipDeviceProp_t));
}

TEST_F(RealHip, NumbersItsConstantsAsWeDo) {
  EXPECT_EQ(static_cast<int>(hip::Result::success), hipSuccess);
  EXPECT_EQ(static_cast<int>(hip::Result::invalidValue), hipErrorInvalidValue);
  EXPECT_EQ(static_cast<int>(hip::Result::outOfMemory), hipErrorOutOfMemory);
  EXPECT_EQ(static_cast<int>(hip::Result::noDevice), hipErrorNoDevice);
  EXPECT_EQ(static_cast<int>(hip::Result::notReady), hipErrorNotReady);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::clockKhz), hipDeviceAttributeClockRate);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::integrated), hipDeviceAttributeIntegrated);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::l2Bytes), hipDeviceAttributeL2CacheSize);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::memoryBusBits), hipDeviceAttributeMemoryBusWidth);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::memoryClockKhz), hipDeviceAttributeMemoryClockRate);
  EXPECT_EQ(static_cast<int>(hip::DeviceAttribute::multiprocessors), hipDeviceAttributeMultiprocessorCount);
  EXPECT_EQ(static_cast<int>(hip::PointerAttribute::bufferId), HIP_POINTER_ATTRIBUTE_BUFFER_ID);
  EXPECT_EQ(static_cast<int>(CaptureMode::relaxed), hipStreamCaptureModeRelaxed);
  EXPECT_EQ(static_cast<int>(StreamFlags::nonBlocking), hipStreamNonBlocking);
  EXPECT_EQ(static_cast<int>(RegisterFlags::mapped), hipHostRegisterMapped);

  int arguments = 0;
  size_t size = 0;
  using Extra = std::array<void*, 5>;
  const Extra expected{HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                       HIP_LAUNCH_PARAM_END};
  EXPECT_EQ(std::bit_cast<Extra>(hip::ArgumentBlock{.arguments = &arguments, .size = &size}), expected);
}

TEST_F(RealHip, IsPassedOverWithoutADevice) {
  int devices = 0;
  if (runtime->getDeviceCount(&devices) != hip::Result::noDevice) GTEST_SKIP() << "there is an AMD GPU";
  gemmltHandle_t handle = nullptr;
  EXPECT_EQ(gemmltCreateOn(&handle, GEMMLT_BACKEND_HIP), GEMMLT_STATUS_NOT_INITIALIZED);
  EXPECT_TRUE(mentions(gemmltGetLastError(), {"hip needs an AMD GPU"}));

  const bool hasCuda = gemmltCreateOn(&handle, GEMMLT_BACKEND_CUDA) == GEMMLT_STATUS_SUCCESS;
  if (hasCuda) gemmltDestroy(handle);
  ASSERT_EQ(gemmltCreate(&handle), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  gemmltBackend_t backend = GEMMLT_BACKEND_HIP;
  gemmltGetBackend(handle, &backend);
  EXPECT_EQ(backend, hasCuda ? GEMMLT_BACKEND_CUDA : GEMMLT_BACKEND_HOST);
  gemmltDestroy(handle);
}

// Reads a code object's metadata as the runtime's loader does.
class Metadata {
 public:
  Metadata(const SharedLibrary& comgr, const std::vector<std::byte>& object) : comgr_(comgr) {
    call<decltype(amd_comgr_create_data)>("amd_comgr_create_data", AMD_COMGR_DATA_KIND_EXECUTABLE, &data_);
    call<decltype(amd_comgr_set_data)>("amd_comgr_set_data", data_, object.size(),
                                       reinterpret_cast<const char*>(object.data()));
    call<decltype(amd_comgr_get_data_metadata)>("amd_comgr_get_data_metadata", data_, &nodes_.emplace_back());
  }
  Metadata(const Metadata&) = delete;
  ~Metadata() {
    for (const Node node : nodes_)
      call<decltype(amd_comgr_destroy_metadata)>("amd_comgr_destroy_metadata", node);
    call<decltype(amd_comgr_release_data)>("amd_comgr_release_data", data_);
  }

  // "0" in a path is a list's first item.
  std::string operator[](std::initializer_list<std::string> path) {
    Node node = nodes_.front();
    for (const std::string& key : path) {
      Node& next = nodes_.emplace_back();
      if (key == "0") {
        call<decltype(amd_comgr_index_list_metadata)>("amd_comgr_index_list_metadata", node, 0, &next);
      } else {
        call<decltype(amd_comgr_metadata_lookup)>("amd_comgr_metadata_lookup", node, key.c_str(), &next);
      }
      if (next.handle == 0) return "(missing " + key + ")";
      node = next;
    }
    size_t size = 0;
    call<decltype(amd_comgr_get_metadata_string)>("amd_comgr_get_metadata_string", node, &size, nullptr);
    std::vector<char> text(size + 1);
    call<decltype(amd_comgr_get_metadata_string)>("amd_comgr_get_metadata_string", node, &size, text.data());
    return text.data();
  }

 private:
  using Node = amd_comgr_metadata_node_t;

  template <class Function>
  void call(const char* name, auto... arguments) const {
    Function* function = comgr_[name];
    EXPECT_EQ(function(arguments...), AMD_COMGR_STATUS_SUCCESS) << name;
  }

  const SharedLibrary& comgr_;
  amd_comgr_data_t data_{};
  std::vector<Node> nodes_;
};

size_t argumentBytesOf(const Kernel& kernel) {
  if (kernel.arguments == ArgumentLayout::repack) return sizeof(support::RepackArguments);
  if (kernel.arguments == ArgumentLayout::matrixTransform) return sizeof(support::TransformArguments);
  if (kernel.arguments == ArgumentLayout::biasGradient) return sizeof(support::GradientArguments);
  if (kernel.arguments == ArgumentLayout::recomputedGradient) return sizeof(support::RecomputingArguments);
  if (kernel.arguments == ArgumentLayout::groupSetUp) return sizeof(support::GroupArguments);
  return kernel.tilesWholeProducts() ? sizeof(tiny::Arguments) : sizeof(GemmArguments);
}

void expectMetadataAgrees(const SharedLibrary& comgr, const Catalog& catalog, const Kernel& kernel) {
  SCOPED_TRACE(kernel.name);
  Metadata metadata(comgr, readCodeObject(catalog, kernel));
  const auto field = [&](const char* key) { return metadata[{"amdhsa.kernels", "0", key}]; };
  EXPECT_EQ(metadata[{"amdhsa.target"}], "amdgcn-amd-amdhsa--" + catalog.target +
                                             (findTarget(catalog.target)->members.empty() ? "" : "-generic"));
  EXPECT_EQ(field(".name"), kernel.name);
  EXPECT_EQ(field(".kernarg_segment_size"), std::to_string(argumentBytesOf(kernel)));
  EXPECT_EQ(field(".max_flat_workgroup_size"), std::to_string(kernel.threads));
  EXPECT_EQ(field(".wavefront_size"), std::to_string(findTarget(catalog.target)->architecture.waveSize));
  EXPECT_EQ(field(".group_segment_fixed_size"), std::to_string(kernel.sharedBytes));
  EXPECT_EQ(field(".private_segment_fixed_size"), "0");
}

TEST(RealComgr, FindsInEveryCodeObjectWhatTheIndexSays) {
  const auto comgr = SharedLibrary::open({"libamd_comgr.so"});
  if (!comgr) GTEST_SKIP() << "libamd_comgr.so is not on the library path";
  std::vector<std::string> targets = installedTargets(catalogRootOfProgram());
  std::erase_if(targets, [](const std::string& target) { return !target.starts_with("gfx"); });
  if (targets.empty()) GTEST_SKIP() << "no AMD catalog was built";
  for (const std::string& target : targets) {
    const Catalog catalog = loadCatalog(catalogRootOfProgram(), target);
    ASSERT_FALSE(catalog.kernels.empty());
    for (const Kernel& kernel : catalog.kernels) expectMetadataAgrees(*comgr, catalog, kernel);
  }
}

}  // namespace
}  // namespace gemmlt::test

#endif
