// A matmul's descriptors in our numbers, if they mean to us what they mean to the real library.
#pragma once

#include <array>
#include <string>

#include "library/compat/ledger.hpp"
#include "library/compat/notes.hpp"
#include "library/compat/vendor.hpp"

namespace gemmlt::compat {

// Why a call goes to the real library.
using Objection = std::optional<std::string>;

// The attributes that one descriptor has set.
class Attributes {
 public:
  struct Entry {
    int attribute;
    int64_t value;
  };

  Objection read(Descriptor descriptor, const char* name, std::span<const Attribute> table);
  std::span<const Entry> entries() const { return std::span(entries_).first(count_); }
  std::optional<int64_t> find(int attribute) const;
  int64_t operator[](int attribute) const { return find(attribute).value_or(0); }
  void set(int attribute, int64_t value);
  // Sets an attribute to at least that value.
  void raise(int attribute, int64_t value);

  static constexpr size_t kCapacity = 40;

 private:
  std::array<Entry, kCapacity> entries_;
  size_t count_ = 0;
};

struct Descriptors {
  Descriptor desc, a, b, c, d;
};

struct Translation {
  Attributes desc, a, b, c, d;
  bool dropsC = false;  // Beta is 0, so D's layout stands in for C's, which may have another type.

  Objection read(const Descriptors& descriptors);
  // The descriptor's own request stands if it is stricter.
  void require(gemmltUniformity_t uniformity) {
    desc.raise(GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT, uniformity);
  }
  bool isUniform() const {
    return desc[GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT] != GEMMLT_UNIFORM_OFF;
  }
  Shape shape() const;
  // `beta` is null for a heuristic, which assumes that it is 0.
  void dropCUnlessRead(const void* beta);
  // Of what has been read.
  Objection check() const;
};

}  // namespace gemmlt::compat
