#include "python-free-tools/sim/opcodes/addressing.hpp"

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

// A buffer checks word by word. Sources disagree on the corners, so a lane that reaches one is a fault.
int bytesInRange(int lane, uint64_t offset, uint32_t scalarOffset, int bytes, uint32_t size) {
  const auto disputed = [&](const char* what) {
    stop(FaultKind::disputed, "lane {} {} (offset {}, scalar offset {}, buffer of {} bytes)", lane, what,
         offset, scalarOffset, size);
  };
  if (offset >= size) {
    const uint64_t sum = offset + scalarOffset;
    const bool wraps = (offset > UINT32_MAX && static_cast<uint32_t>(offset) < size) ||
                       (sum > UINT32_MAX && static_cast<uint32_t>(sum) < size);
    if (wraps) disputed("is in range only if its offset wraps at 32 bits");
    return 0;
  }
  const auto inRange = static_cast<int>(std::min<uint64_t>(bytes, size - offset));
  if (inRange % std::min(bytes, 4) != 0) disputed("has a word that is only partly in range");
  if (offset + scalarOffset + inRange > size)
    disputed("is in range only if the scalar offset does not count");
  return inRange;
}

}  // namespace

Addressing Addressing::global(Syntax& syntax, const Operand& vector, const Operand& base) {
  Addressing addressing;
  addressing.vector_ = vector;
  addressing.base_ = base;
  addressing.immediate_ = syntax.takeNumber("offset").value_or(0);
  return addressing;
}

Addressing Addressing::buffer(Syntax& syntax) {
  const auto operands = std::span(syntax.operands).last(3);
  Addressing addressing = global(syntax, operands[0], operands[1]);
  addressing.isBuffer_ = true;
  addressing.scalarOffset_ = operands[2];
  syntax.take("offen");
  return addressing;
}

void Addressing::locate(Wave& wave, int bytes, Addresses& addresses) const {
  if (isBuffer_) return locateInBuffer(wave, bytes, addresses);
  const uint64_t base = base_.read(wave) + immediate_;
  const uint64_t highScale = vector_.count == 2 ? uint64_t{1} << 32 : 0;
  const Row& low = wave.row(vector_.index);
  const Row& high = wave.row(vector_.index + vector_.count - 1);
  for (int lane = 0; lane < wave.lanes; ++lane)
    addresses.start[lane] = base + low[lane] + high[lane] * highScale;
  addresses.bytes.fill(bytes);
}

void Addressing::locateInBuffer(Wave& wave, int bytes, Addresses& addresses) const {
  const uint64_t base = wave.scalar(base_.index, 2);
  const uint32_t size = wave.scalars[base_.index + 2];
  const uint32_t format = wave.scalars[base_.index + 3];
  const uint32_t rawFormat = isRdna(wave.device.architecture) ? 0x31004000 : 0x00020000;
  if (base >> 48 != 0 || format != rawFormat) {
    stop(FaultKind::unsupported, "a buffer that is not raw (word 1 is {:#x} and word 3 is {:#x})", base >> 32,
         format);
  }
  const auto scalarOffset = static_cast<uint32_t>(scalarOffset_.read(wave));
  static constexpr Row kZeros{};
  const Row& offsets = vector_.isRegister() ? wave.row(vector_.index) : kZeros;
  const uint64_t misalignment = std::min(bytes, 4) - 1;
  forEachLane(wave.exec(), [&](int lane) {
    const uint64_t offset = offsets[lane] + immediate_;
    const uint64_t start = addresses.start[lane] = base + offset + scalarOffset;
    const int inRange =
        offset + scalarOffset + bytes <= size ? bytes : bytesInRange(lane, offset, scalarOffset, bytes, size);
    addresses.bytes[lane] = inRange;
    if (inRange != 0 && (start & misalignment) != 0) {
      stop(FaultKind::disputed, "lane {} uses a buffer at the misaligned address {:#x}", lane, start);
    }
  });
}

}  // namespace gemmlt::sim
