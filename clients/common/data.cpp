#include "clients/common/data.hpp"

#include <cmath>
#include <numbers>

#include "clients/common/parallel.hpp"

namespace gemmlt::clients {
namespace {

double draw(const Filling& filling, Random& random, double position) {
  if (filling.type == DataType::i4 && filling.kind < Initialization::zero)
    return static_cast<double>(random.below(16) - 8);
  switch (filling.kind) {
    case Initialization::integers: return static_cast<double>(random.below(7) - 3);
    case Initialization::sines: return std::sin(position);
    case Initialization::uniform: return random.uniform() - 0.5;
    case Initialization::zero: return 0;
    case Initialization::ones: return 1;
    case Initialization::powersOfTwo: return 2.0 / (1 << random.below(isInteger(filling.type) ? 2 : 3));
    case Initialization::nearOne: return random.uniform() + 0.5;
    case Initialization::normal: break;
  }
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

}  // namespace

std::vector<std::byte> generate(const Filling& filling, uint64_t seed, int64_t count) {
  constexpr int64_t kChunk = 1 << 15;
  const DataType type = filling.type;
  const bool packed = bitsOf(type) < 8;
  if (packed) count = roundUp(count, 4);
  std::vector<std::byte> bytes(bytesFor(type, count));
  const bool real = filling.kind >= Initialization::sines && filling.kind <= Initialization::normal;
  const double range = !real || type == DataType::i4 ? 0 : isInteger(type) ? 127 : packed ? 6 : 0;
  const double scale = filling.kind == Initialization::normal ? range / 4 : range;
  const uint64_t firstSeed = Random(seed).next();
  parallelFor(ceilDiv(count, kChunk), [&](int64_t chunk) {
    Random random(firstSeed + chunk);
    for (int64_t index = chunk * kChunk; index < std::min(count, (chunk + 1) * kChunk); ++index) {
      const double value = filling.factor * draw(filling, random, static_cast<double>(index + seed % kChunk));
      storeElement(bytes.data(), type, index, range != 0 ? std::clamp(value * scale, -range, range) : value);
    }
  });
  return bytes;
}

}  // namespace gemmlt::clients
