#include "python-free-tools/sim/opcodes/transfer.hpp"

#include <cstring>
#include <string>

#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {
namespace {

struct Size {
  const char* names;
  int bytes;
  bool isSigned = false;
};

const OpcodeTable<Size> kSizes{{"ubyte byte u8 b8", 1}, {"sbyte i8", 1, true}, {"ushort short u16 b16", 2},
                               {"sshort i16", 2, true}, {"dword b32", 4},      {"dwordx2 b64", 8},
                               {"dwordx3 b96", 12},     {"dwordx4 b128", 16},  {"dwordx8 b256", 32},
                               {"dwordx16 b512", 64}};

}  // namespace

std::optional<Transfer> Transfer::parse(std::string_view name, bool loads, Architecture architecture) {
  std::string rest = "_" + std::string(name);
  const auto remove = [&](std::string_view part) {
    const size_t at = rest.find(part);
    if (at != std::string::npos) rest.erase(at, part.size());
    return at != std::string::npos;
  };
  const bool usesHalf = remove("_d16");
  const bool high = remove("_hi");
  const Size* size = remove("_") ? kSizes.find(rest) : nullptr;
  // With ECC on its registers, CDNA does not keep the other half.
  if (size == nullptr || (usesHalf && loads && !isRdna(architecture))) return std::nullopt;
  return Transfer{size->bytes, size->isSigned, usesHalf, high ? 16 : 0};
}

void Transfer::load(Wave& wave, int firstRegister, LaneMask lanes, const Places& places) const {
  Row* rows = &wave.row(firstRegister);
  const U32 sign = isSigned ? 1U << (8 * bytes - 1) : 0;
  const U32 written = usesHalf ? 0xFFFFU << shift : UINT32_MAX;
  withConstantSize(bytes, [&, shift = shift]<int kBytes> {
    forEachLane(lanes, [&](int lane) {
      if constexpr (kBytes < 4) {
        std::conditional_t<kBytes == 1, uint8_t, U16> value;
        std::memcpy(&value, places[lane], kBytes);
        rows[0][lane] = (rows[0][lane] & ~written) | (((value ^ sign) - sign) << shift & written);
      } else {
        const std::byte* from = places[lane];
#pragma GCC unroll 4
        for (int word = 0; word < kBytes / 4; ++word) std::memcpy(&rows[word][lane], from + 4 * word, 4);
      }
    });
  });
}

void Transfer::store(Wave& wave, int firstRegister, LaneMask lanes, const Places& places) const {
  const Row* rows = &wave.row(firstRegister);
  withConstantSize(bytes, [&, shift = shift]<int kBytes> {
    forEachLane(lanes, [&](int lane) {
      std::byte* to = places[lane];
#pragma GCC unroll 4
      for (int word = 0; word < (kBytes + 3) / 4; ++word) {
        const U32 value = rows[word][lane] >> shift;
        std::memcpy(to + 4 * word, &value, std::min(kBytes, 4));
      }
    });
  });
}

}  // namespace gemmlt::sim
