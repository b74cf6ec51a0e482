// A handle of the stand-in for classic cuBLAS or rocBLAS. A test sets directly what no drop-in sees set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

// An argument. Each of these functions' takes a word of its own, in a register or on the stack.
using Word = uint64_t;

struct ClassicHandle {
  const void* maker;  // The copy of the library.
  void* stream = nullptr;
  int pointerMode = 0;
  int mathMode = 0;
  int smCountTarget = 0;
  bool isSizeQuery = false;
  int64_t alphaStride = 0;
  std::span<std::byte> workspace = {};
  size_t lentBytes = 0;  // Of the workspace, from its start.

  // Of the GEMMs that reached the stand-in, and the latest.
  int gemms = 0;
  std::string function = {};
  size_t argumentCount = 0;  // After the handle. The stand-in is told it.
  std::array<Word, 32> arguments = {};
  std::function<void()> duringGemm = {};
};
