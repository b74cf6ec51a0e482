// Where in device memory the lanes of a global_ or buffer_ instruction point.
#pragma once

#include "python-free-tools/sim/opcodes/syntax.hpp"

namespace gemmlt::sim {

struct Addresses {
  std::array<uint64_t, kMaxLanes> start;
  // The leading bytes of each active lane's access that pass a buffer's range check.
  std::array<uint8_t, kMaxLanes> bytes;
};

class Addressing {
 public:
  // A vector operand, then a scalar base or `off`.
  static Addressing global(Syntax& syntax, const Operand& vector, const Operand& base);
  // The last three operands: a vector offset or `off`, a descriptor, and a scalar offset.
  static Addressing buffer(Syntax& syntax);

  int64_t immediate() const { return immediate_; }
  void locate(Wave& wave, int bytes, Addresses& addresses) const;

 private:
  void locateInBuffer(Wave& wave, int bytes, Addresses& addresses) const;

  bool isBuffer_ = false;
  Operand vector_;
  Operand base_;
  Operand scalarOffset_;
  int64_t immediate_ = 0;
};

}  // namespace gemmlt::sim
