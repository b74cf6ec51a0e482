// For tests that change descriptors and memory by hand.
#pragma once

#include "clients/tests/api_support.hpp"

namespace gemmlt::test {

inline constexpr gemmltStatus_t kOk = GEMMLT_STATUS_SUCCESS;

template <class T>
void set(const std::shared_ptr<gemmltMatrixLayoutOpaque>& layout, gemmltMatrixLayoutAttribute_t attribute,
         T value) {
  clients::check(gemmltMatrixLayoutSetAttribute(layout.get(), attribute, &value, sizeof(T)));
}

template <class T>
void set(const clients::Descriptors& descriptors, gemmltMatmulDescAttributes_t attribute, T value) {
  clients::check(gemmltMatmulDescSetAttribute(descriptors.desc.get(), attribute,
                                              static_cast<const void*>(&value), sizeof(T)));
}

template <class T>
void set(Call& call, gemmltMatmulDescAttributes_t attribute, T value) {
  set(call.descriptors, attribute, value);
}

inline void setComputeTypes(Call& call, gemmltComputeType_t compute, gemmltDataType_t scale) {
  gemmltMatmulDesc_t desc = nullptr;
  clients::check(gemmltMatmulDescCreate(&desc, compute, scale));
  call.descriptors.desc = {desc, gemmltMatmulDescDestroy};
}

// Breaks one thing about a good call of 64 x 48 x 32 with two batches.
inline void expectRefusal(gemmltStatus_t status, std::initializer_list<std::string_view> words,
                          const std::function<void(Call& call, clients::Descriptors& s)>& damage) {
  Call call(smallCase(64, 48, 32, 2));
  damage(call, call.descriptors);
  EXPECT_TRUE(call.isRefused(status, words));
}

// Values in device memory, for work on `queue`.
template <class T>
class OnDevice {
 public:
  OnDevice(const clients::Queue& queue, const std::vector<T>& values)
      : queue_(queue), count_(values.size()), buffer_(runtime().allocate(count_ * sizeof(T))) {
    queue_.upload(buffer_.get(), std::as_bytes(std::span(values)));
  }

  T* data() const { return reinterpret_cast<T*>(buffer_.get()); }
  std::byte* bytes() const { return buffer_.get(); }
  std::vector<T> read() const {
    std::vector<T> values(count_);
    queue_.download(std::as_writable_bytes(std::span(values)), buffer_.get());
    return values;
  }

 private:
  const clients::Queue& queue_;
  size_t count_;
  clients::Buffer buffer_;
};

}  // namespace gemmlt::test
