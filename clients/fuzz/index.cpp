// An input is tried as an index, and as the body of one whose checksum is right.
#include "library/catalog/index.hpp"

#include <cmath>
#include <msgpack.hpp>
#include <random>

#include "clients/fuzz/harness.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"

using namespace gemmlt;

namespace {

void findNumbers(msgpack::object& object, std::vector<msgpack::object*>& numbers) {
  using namespace msgpack::type;
  if (object.type == ARRAY) {
    for (msgpack::object& item : object.via.array) findNumbers(item, numbers);
  } else if (object.type == MAP) {
    for (msgpack::object_kv& entry : object.via.map) findNumbers(entry.val, numbers);
  } else if (object.type >= BOOLEAN && object.type <= FLOAT64) {
    numbers.push_back(&object);
  }
}

// Numbers are at or beside a power of two, or of ten, where ranges end.
msgpack::object changed(const msgpack::object& number, std::minstd_rand& random) {
  if (number.type == msgpack::type::BOOLEAN) return msgpack::object(!number.via.boolean);
  const int sign = random() % 8 == 0 ? -1 : 1;
  if (number.type == msgpack::type::FLOAT64 && random() % 8 != 0)
    return msgpack::object(sign * std::pow(10.0, static_cast<double>(random() % 19) - 8));
  const int64_t power = int64_t{1} << random() % (random() % 4 == 0 ? 63 : 11);
  return msgpack::object(sign * (power + static_cast<int64_t>(random() % 3) - 1));
}

}  // namespace

// Nearly every change of bytes breaks the structure, so most mutations change one value instead.
size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t maxSize, unsigned seed) try {
  std::minstd_rand random(seed);
  const msgpack::unpack_limit limit(size, size, size, size, size, 8);
  const msgpack::object_handle parsed = msgpack::unpack(data, size, nullptr, nullptr, limit);
  msgpack::object body = *parsed;
  std::vector<msgpack::object*> numbers;
  findNumbers(body, numbers);
  if (numbers.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, maxSize);
  msgpack::object& number = *numbers[random() % numbers.size()];
  number = changed(number, random);
  msgpack::sbuffer bytes;
  msgpack::pack(bytes, body);
  return std::string_view(bytes.data(), bytes.size()).copy(data, maxSize);
} catch (const msgpack::unpack_error&) {
  return LLVMFuzzerMutate(data, size, maxSize);
}

// Seeds the folder `corpus` with a small catalog for each family of kernels and each operation.
int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (!std::filesystem::is_directory("corpus")) return 0;
  for (const char* target : {"host", "sm_90a", "gfx950"}) {
    const Catalog whole = fuzz::shippedCatalog(target);
    std::map<std::string, Catalog> seeds;
    for (const Solution& solution : whole.solutions) {
      const Kernel& kernel = whole.kernelOf(solution);
      Catalog& seed =
          seeds[fmt::format("{}_{}_{}", target, kernel.family, static_cast<int>(solution.operation))];
      if (seed.solutions.size() == 3) continue;
      seed.solutions.emplace_back(solution).kernel = seed.kernels.size();
      seed.kernels.push_back(kernel);
    }
    for (auto& [name, seed] : seeds) {
      seed.target = target;
      seed.devices = {whole.devices.front()};
      seed.devices[0].flopsPerCycle = {{std::string(nameOf(seed.solutions[0].types)), 4096}};
      if (const auto repack = whole.find(ArgumentLayout::repack))
        seed.kernels.push_back(whole.kernels[*repack]);
      replaceFile("corpus/" + name, indexBodyOf(seed), GEMMLT_STATUS_INTERNAL_ERROR);
    }
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const std::string& file : {std::string(data, size), sealIndex({data, size})})
    fuzz::accepted([&] { fuzz::selectFrom(decodeIndex(file, "index")); });
  return 0;
}
