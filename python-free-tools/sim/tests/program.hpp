// Small kernels written as disassembly.
#pragma once

#include <gtest/gtest.h>

#include "clients/tests/support.hpp"
#include "python-free-tools/sim/machine/fault.hpp"
#include "python-free-tools/sim/machine/launch.hpp"

namespace gemmlt::sim {

using Lines = std::vector<std::string>;

// Each line counts as four bytes, so a branch's operand counts lines from the next one. The lines start with
// a buffer's address in s[4:5], the workgroup in s2 (ttmp9 on gfx12), the thread in v0, and four times that
// in v1.
struct Program {
  static constexpr uint32_t kBufferBytes = 4096;
  static constexpr uint32_t kLdsBytes = 16384;

  explicit Program(const Lines& lines, Architecture architecture = Architecture::gfx942, uint32_t waves = 1,
                   uint32_t workgroups = 1);

  // The fault's message, or nothing. Leaves the kernel's counts in place.
  std::string faultOf(const RunOptions& options = {});
  uint32_t& word(uint32_t index);

  Memory memory;
  uint64_t buffer = memory.allocate(kBufferBytes);
  Kernel kernel;
  Launch launch;
};

// One wave, to run single instructions on.
struct Bench {
  explicit Bench(Architecture architecture);
  void run(std::string_view line) { decode(line, device.architecture).execute(*wave); }
  Row& v(int index) { return wave->row(reg::kVgpr + index); }

  Memory memory;
  Device device;
  Lds lds;
  Tally tally;
  std::unique_ptr<Wave> wave = std::make_unique<Wave>(device, lds);
};

Lines without(Lines lines, std::string_view line);

using test::mentions;

}  // namespace gemmlt::sim
