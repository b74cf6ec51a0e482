#include "python-free-tools/sim/tests/tile_run.hpp"

namespace gemmlt::sim {

TileRun::TileRun(const Gpu& gpu, const Catalog& catalog, const Solution& solution, uint32_t workers,
                 const std::set<uint32_t>& removed, uint32_t stepsEach)
    : module(readCodeObject(catalog, catalog.kernelOf(solution)).data(), gpu, memory),
      kernel(module.kernels().at(catalog.kernelOf(solution).name)) {
  kernel.disassemble = [original = kernel.disassemble, removed](uint32_t pc) {
    return removed.contains(pc) ? Disassembly{"s_nop 0", original(pc).bytes} : original(pc);
  };
  const auto zeros = [&](uint64_t bytes) {
    const uint64_t address = memory.allocate(bytes);
    memory.find(address, bytes).fill(address, bytes, 0);
    return reinterpret_cast<std::byte*>(address);
  };
  const Extent3 tile = catalog.kernelOf(solution).tile;
  const uint32_t steps = stepsEach * workers;
  const uint32_t streamed = workers > 1 ? 1 : 0;
  GemmArguments arguments{};
  arguments.schedule = Schedule::of(TileOrder::of(1, 1, 1), 1, steps, workers, streamed, 1);
  const int64_t m = arguments.m = tile.m;
  const int64_t n = arguments.n = tile.n;
  const bool weights = catalog.kernelOf(solution).family == "weights";
  // Rows of scales share cache lines unless k is a real layer's. Only its first steps are run.
  const int64_t k = arguments.k =
      std::max<int64_t>(steps * tile.k, solution.scaling() == Scaling::mx || weights ? 4096 : 0);
  const int64_t inputBytes = greater(bytesOf(solution.types.a), bytesOf(solution.types.b));
  arguments.a = {zeros(inputBytes * m * k), solution.layout.a == Transpose::yes ? k : m, 0};
  arguments.b = {zeros(inputBytes * n * k), solution.layout.b == Transpose::yes ? n : k, 0};
  arguments.typeA = solution.types.a;
  arguments.typeB = solution.types.b;
  if (solution.scaling() == Scaling::mx) {
    arguments.blockScalesA = BlockScales::of(zeros(m * k / 32), Scale::mx, m, k, false);
    arguments.blockScalesB = BlockScales::of(zeros(n * k / 32), Scale::mx, n, k, false);
  }
  if (weights && bitsOf(solution.types.a) == 4) {
    const Scale scale = solution.types.a == DataType::i4 ? Scale::bf16Per128Zp : Scale::mx;
    arguments.blockScalesA = BlockScales::of(zeros(m * k), scale, m, k, false);
  }
  if (solution.scaling() == Scaling::f32Per128) {
    arguments.blockScalesA = BlockScales::of(zeros(m * k / 32), Scale::block128, m, k, false);
    arguments.blockScalesB = BlockScales::of(zeros(n * k / 32), Scale::vector128, n, k, false);
  }
  const ConvolutionAxis one{.input = 1, .filter = 1, .output = 1, .stride = 1, .dilation = 1};
  arguments.convolution = ConvolutionView::of({tile.n, static_cast<int32_t>(k), one, one});
  arguments.d = {zeros(8 * m * n), m, 0};
  arguments.outputType = accumulatorOf(solution.types.math);
  arguments.outputAlignment = 16;
  if (solution.outScale != Scale::none) {
    arguments.activation = Activation::swiglu;
    arguments.outputType = solution.types.output;
    arguments.extras.outScales = {reinterpret_cast<float*>(zeros(sizeof(float) * n)), n};
  }
  arguments.fixup = {zeros(4 * m * n * Schedule::slotsFor(workers, 1)),
                     reinterpret_cast<uint32_t*>(zeros(4096))};

  const auto bytes = std::as_bytes(std::span(&arguments, 1));
  try {
    run(kernel, {{workers, 1, 1}, {kernel.threads, 1, 1}, 0, {bytes.begin(), bytes.end()}}, memory,
        {.countsBankConflicts = true, .traces = removed.empty()});
  } catch (const Fault& caught) {
    fault = caught.what();
  }
}

std::vector<uint32_t> TileRun::find(std::string_view part) const {
  std::vector<uint32_t> found;
  for (uint32_t pc = 0; pc / 4 < kernel.sites.size(); pc += 4) {
    if (kernel.sites[pc / 4] && kernel.disassemble(pc).text.find(part) != std::string::npos)
      found.push_back(pc);
  }
  return found;
}

std::vector<uint32_t> TileRun::findInMainLoop(std::string_view part) const {
  std::vector<uint32_t> found = find(part);
  const uint64_t iterations = countMainLoop(kernel).passes;
  std::erase_if(found, [&](uint32_t pc) { return kernel.sites[pc / 4]->executions != iterations; });
  return found;
}

}  // namespace gemmlt::sim
