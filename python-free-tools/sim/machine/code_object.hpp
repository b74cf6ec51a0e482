#pragma once

#include <map>

#include "python-free-tools/sim/machine/kernel.hpp"

namespace gemmlt::sim {

// An AMDGPU ELF file of code object version 5 or 6, loaded into device memory.
class CodeObject {
 public:
  // Whether the image is such a file at all, and whether it is one for this GPU. Like HIP, this has only the
  // headers to tell how long the image is.
  static bool isCodeObject(const std::byte* image);
  static bool runsOn(const std::byte* image, const Gpu& gpu);

  CodeObject(const std::byte* image, const Gpu& gpu, Memory& memory);

  std::map<std::string, Kernel>& kernels() { return kernels_; }

 private:
  ScopedAllocation segments_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace gemmlt::sim
