#include "library/backend/host/panels.hpp"

#include "kernels/common/weights.hpp"

namespace gemmlt::host {
namespace {

// A or B, as it lies in memory.
struct Stored {
  MatrixRef<const std::byte> matrix;
  DataType type;
  bool alongK;
  bool swizzled;
  bool pointerArray;
  int64_t k;
  Scaling scaling;
  BlockScales scales;
  Gather gather{};
};

// A code of FP6 or FP4 may straddle two bytes.
uint32_t codeAt(const std::byte* base, int64_t index, int bits) {
  const std::byte* first = base + index / 8 * bits + index % 8 * bits / 8;
  const auto shift = static_cast<uint32_t>(index % 8 * bits % 8);
  auto word = std::to_integer<uint32_t>(first[0]);
  if (shift + bits > 8) word |= std::to_integer<uint32_t>(first[1]) << 8U;
  return word >> shift & ((1U << bits) - 1);
}

template <class Real, class Read>
void pack(const Stored& stored, Range lines, Range depths, int64_t batch, Real* to, const Read& read) {
  const std::byte* base = stored.matrix.baseOf(batch, stored.pointerArray);
  const Range rows = stored.alongK ? depths : lines;
  const Range columns = stored.alongK ? lines : depths;
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    if (stored.swizzled) {
      const int run = 16 / bytesOf(stored.type);
      for (int64_t row = rows.first; row < rows.end(); ++row)
        *to++ = read(base, batch * stored.matrix.stride + swizzledIndex(column, row, stored.k, run));
    } else {
      const int64_t source = stored.gather.indices != nullptr ? stored.gather.sourceOf(column) : column;
      if (source < 0) {
        to = std::fill_n(to, rows.count, 0);
        continue;
      }
      const int64_t first = stored.matrix.indexOf(rows.first, source, batch);
      for (int i = 0; i < rows.count; ++i) *to++ = read(base, first + i);
    }
  }
}

template <class Real>
void applyMxScales(const Stored& stored, Range lines, Range depths, int64_t batch, Real* values) {
  const int64_t lineStep = stored.alongK ? depths.count : 1;
  const int64_t depthStep = stored.alongK ? 1 : lines.count;
  for (int line = 0; line < lines.count; ++line) {
    for (int depth = 0; depth < depths.count; ++depth) {
      const int64_t block = (depths.first + depth) / 32;
      const int64_t index = stored.scales.indexOf(lines.first + line, block, batch);
      values[line * lineStep + depth * depthStep] *=
          decodeUe8m0(std::to_integer<uint8_t>(stored.scales.data[index]));
    }
  }
}

template <class Element, class Real>
Panels<Real> wholeBytePanels(const Stored& stored) {
  return {stored.alongK, [stored](Range lines, Range depths, int64_t batch, Real* to) {
            pack(stored, lines, depths, batch, to, [](const std::byte* base, int64_t index) {
              const Element element = reinterpret_cast<const Element*>(base)[index];
              return static_cast<Real>(
                  static_cast<std::conditional_t<sizeof(Element) == 8, double, float>>(element));
            });
          }};
}

template <class Real>
Panels<Real> narrowPanels(const Stored& stored) {
  const int bits = bitsOf(stored.type);
  std::array<float, 256> values{};
  for (uint32_t code = 0; code < 1U << bits; ++code)
    values[code] = NarrowFormat::of(stored.type).decode(code);
  return {stored.alongK, [stored, bits, values](Range lines, Range depths, int64_t batch, Real* to) {
            pack(stored, lines, depths, batch, to, [&](const std::byte* base, int64_t index) {
              return values[bits == 8 ? std::to_integer<uint32_t>(base[index]) : codeAt(base, index, bits)];
            });
            if (stored.scaling == Scaling::mx) applyMxScales(stored, lines, depths, batch, to);
          }};
}

template <class Real>
Panels<Real> panelsOf(const Stored& stored) {
  switch (stored.type) {
    case DataType::f16: return wholeBytePanels<Half, Real>(stored);
    case DataType::bf16: return wholeBytePanels<BFloat16, Real>(stored);
    case DataType::f32: return wholeBytePanels<float, Real>(stored);
    case DataType::f64: return wholeBytePanels<double, Real>(stored);
    case DataType::i8: return wholeBytePanels<int8_t, Real>(stored);
    default: return narrowPanels<Real>(stored);
  }
}

template <class Activation, class Real>
Panels<Real> panelsOfWeights(const GemmArguments& gemm) {
  return {true, [&gemm](Range lines, Range depths, int64_t batch, Real* to) {
            const Weights<Activation> weights(gemm, batch);
            for (int64_t line = lines.first; line < lines.end(); ++line) {
              for (int64_t depth = depths.first; depth < depths.end(); ++depth)
                *to++ = weights.at(line, depth);
            }
          }};
}

template <class Element, class Real>
void gather(const GemmArguments& gemm, Range pixels, Range depths, Real* to) {
  const ConvolutionView& view = gemm.convolution;
  const auto* input = reinterpret_cast<const Element*>(gemm.b.data);
  for (int64_t pixel = pixels.first; pixel < pixels.end(); ++pixel) {
    const ConvolutionView::Window window = view.windowOf(pixel);
    for (int64_t depth = depths.first; depth < depths.end();) {
      const ConvolutionView::Tap tap = view.tapOf(depth);
      const int64_t count = std::min<int64_t>(view.shape.channels - tap.channel, depths.end() - depth);
      if (view.inImage(window, tap)) {
        const Element* from = input + (view.indexOf(window) + view.indexOf(tap));
        to = std::transform(from, from + count, to, [](Element value) { return static_cast<float>(value); });
      } else {
        to = std::fill_n(to, count, 0);
      }
      depth += count;
    }
  }
}

// A convolution's input is the B of a matmul, gathered a block at a time.
template <class Real>
Panels<Real> panelsOfImages(const GemmArguments& gemm) {
  const auto load = gemm.typeB == DataType::f16 ? gather<Half, Real> : gather<BFloat16, Real>;
  return {true, [&gemm, load](Range pixels, Range depths, int64_t /*batch*/, Real* to) {
            load(gemm, pixels, depths, to);
          }};
}

}  // namespace

template <class Real>
Panels<Real> panelsOfA(const Problem& problem, const GemmArguments& gemm) {
  if (widensWeights(problem.types) && bitsOf(gemm.typeA) == 4)
    return gemm.typeB == DataType::f16 ? panelsOfWeights<Half, Real>(gemm)
                                       : panelsOfWeights<BFloat16, Real>(gemm);
  return panelsOf<Real>({gemm.a, gemm.typeA, gemm.transposeA, gemm.swizzledA, gemm.pointerArrays, gemm.k,
                         problem.scaling(), gemm.blockScalesA});
}

template <class Real>
Panels<Real> panelsOfB(const Problem& problem, const GemmArguments& gemm) {
  if (problem.operation == Operation::convolution) return panelsOfImages<Real>(gemm);
  return panelsOf<Real>({gemm.b, gemm.typeB, !gemm.transposeB, gemm.swizzledB, gemm.pointerArrays, gemm.k,
                         problem.scaling(), gemm.blockScalesB, gemm.extras.gather()});
}

template Panels<float> panelsOfA(const Problem&, const GemmArguments&);
template Panels<float> panelsOfB(const Problem&, const GemmArguments&);
template Panels<double> panelsOfA(const Problem&, const GemmArguments&);
template Panels<double> panelsOfB(const Problem&, const GemmArguments&);

}  // namespace gemmlt::host
