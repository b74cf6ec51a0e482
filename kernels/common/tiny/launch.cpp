#include "kernels/common/tiny/launch.hpp"

#include "library/select/tiny_tiling.hpp"

namespace gemmlt {
namespace {

tiny::Operand operandOf(const tiny::Staging& staging, const MatrixRef<const std::byte>& matrix,
                        bool pointerArrays, uint32_t firstByte) {
  constexpr uint32_t kLongerThanAnyTile = 1U << 30;
  const uint32_t paddedRun = staging.paddedRun();
  const uint32_t lineStep = staging.alongK ? staging.depth : 1;
  const bool shared = matrix.stride == 0 && !pointerArrays;
  const bool aligned = alignmentOf(matrix.data) == tiny::kChunkBytes && !pointerArrays;
  const Strides strides{matrix.ld, shared ? staging.elements() : matrix.stride};
  const int64_t chunkElements = tiny::kChunkBytes / staging.elementBytes;

  tiny::Copy copy = tiny::Copy::elements;
  if (aligned && (matrix.ld | matrix.stride | staging.rows()) % chunkElements == 0) copy = tiny::Copy::chunks;
  // Padding must fall between chunks.
  if (isDense(strides, staging.rows(), staging.columns()) && !pointerArrays && (aligned || paddedRun == 0))
    copy = tiny::Copy::run;
  return {.staging = staging,
          .copy = copy,
          .shared = shared,
          .firstByte = firstByte,
          .matrixPitch = shared ? 0 : staging.matrixBytes(),
          .blockPitch = staging.byteOf(tiny::kBlockSide * lineStep),
          .linePitch = lineStep * staging.elementBytes,
          .depthPitch = (staging.alongK ? 1 : staging.lines) * staging.elementBytes,
          .paddedRun = Divisor::of(paddedRun != 0 ? paddedRun : kLongerThanAnyTile),
          .rows = Divisor::of(greater(staging.rows(), 1U)),
          .elements = Divisor::of(greater(staging.elements(), 1U))};
}

bool storesRun(const GemmArguments& gemm) {
  const auto isRun = [&](const auto& matrix) {
    const uint32_t needed = lesser(tiny::kBlockSide * bytesOf(gemm.outputType), tiny::kChunkBytes);
    return isDense({matrix.ld, matrix.stride}, gemm.m, gemm.n) && alignmentOf(matrix.data) >= needed;
  };
  return tiny::kRunFeatures.hasAll(gemm.needs()) && isRun(gemm.d) &&
         (gemm.c.data == nullptr || isRun(gemm.c));
}

}  // namespace

tiny::Arguments tinyArguments(const Problem& problem, const Kernel& kernel, const GemmArguments& gemm) {
  const auto [a, b] = footprintOf(problem);
  const auto tileProducts = static_cast<uint32_t>(productsPerTile(problem, kernel));
  return {.gemm = gemm,
          .products = static_cast<uint32_t>(problem.batch),
          .tileProducts = tileProducts,
          .a = operandOf(a, gemm.a, gemm.pointerArrays, 0),
          .b = operandOf(b, gemm.b, gemm.pointerArrays, a.bytes(tileProducts)),
          .firstByteOfAcc = a.bytes(tileProducts) + b.bytes(tileProducts),
          .rowBlocks = Divisor::of(ceilDiv(a.lines, tiny::kBlockSide)),
          .columnBlocks = Divisor::of(ceilDiv(b.lines, tiny::kBlockSide)),
          .columns = Divisor::of(b.lines),
          .inWholeBlocks = (a.lines | b.lines | a.depth) % tiny::kBlockSide == 0,
          .storesRun = storesRun(gemm)};
}

}  // namespace gemmlt
