// The families of opcodes. Each gives nothing for a mnemonic that is not its own.
#pragma once

#include <optional>

#include "python-free-tools/sim/machine/fault.hpp"
#include "python-free-tools/sim/opcodes/instruction.hpp"
#include "python-free-tools/sim/opcodes/syntax.hpp"

namespace gemmlt::sim {

using Decoded = std::optional<Instruction>;

// How many operations each Queue may keep. Only a wait for memory has any.
using Allowances = std::array<uint32_t, 4>;
std::optional<Allowances> allowancesOf(Syntax& syntax);

Decoded decodeControl(Syntax& syntax);
Decoded decodeScalar(Syntax& syntax);
Decoded decodeVector(Syntax& syntax);
Decoded decodeCrossLane(Syntax& syntax);
Decoded decodeMatrix(Syntax& syntax);
Decoded decodeLds(Syntax& syntax);
Decoded decodeGlobal(Syntax& syntax);
// The two halves of v_dual_x ... :: v_dual_y ...
Decoded decodeDual(Syntax& first, Syntax& second);

}  // namespace gemmlt::sim
