#pragma once

#include "library/torch/tensors.hpp"

namespace gemmlt::pytorch {

// Makes a tensor's device current for a scope, and gives the handle and PyTorch's current stream on it.
class CurrentDevice {
 public:
  explicit CurrentDevice(const Tensor& tensor);

  gemmltHandle_t handle() const { return handle_; }
  void* stream() const { return stream_; }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
  gemmltHandle_t handle_ = nullptr;
  void* stream_ = nullptr;
};

}  // namespace gemmlt::pytorch
