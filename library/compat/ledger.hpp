// The counts that gemmlt-run shares with every process under it. They are in shared memory and take no lock,
// so they hold however a process forks or ends.
#pragma once

#include <xxhash.h>

#include <array>
#include <atomic>
#include <string_view>

#include "library/problem/problem.hpp"

namespace gemmlt::compat {

// Names the file, which starts as zeros but for the mark.
inline constexpr const char* kLedgerVariable = "GEMMLT_RUN_LEDGER";

struct Shape {
  DataType a, b, d;
  Layout layout;
  int64_t m, n, k, batch;
};

struct Calls {
  std::atomic<uint64_t> taken;
  std::atomic<uint64_t> handedOver;

  void add(bool isTaken) { (isTaken ? taken : handedOver).fetch_add(1, std::memory_order_relaxed); }
};

// A label that finds no room is not counted.
template <class Label, size_t kRows>
struct Counts {
  static_assert(std::has_unique_object_representations_v<Label>);

  struct Row {
    std::atomic<uint64_t> hash;  // 0 if the row is free.
    Calls calls;
    Label label;
  };

  void add(const Label& label, bool isTaken) {
    constexpr size_t kTries = 64;
    const uint64_t hash = XXH3_64bits(&label, sizeof(label)) | uint64_t{1} << 63;
    for (size_t i = 0; i < kTries; ++i) {
      Row& row = rows[(hash + i) % kRows];
      uint64_t held = row.hash;
      if (held == 0 && row.hash.compare_exchange_strong(held, hash)) {
        row.label = label;
      } else if (held != hash) {
        continue;
      }
      return row.calls.add(isTaken);
    }
  }

  std::array<Row, kRows> rows;
};

struct Ledger {
  // Changes with the layout.
  static constexpr uint64_t kMark = 0x31'74'6C'6D'6D'65'67;
  using Reason = std::array<char, 256>;  // Ends with a zero.

  uint64_t mark;
  Calls total;
  Counts<Shape, 16384> shapes;
  Counts<Reason, 256> reasons;
};

}  // namespace gemmlt::compat
