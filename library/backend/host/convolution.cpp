// A convolution's input as the B of a matmul, gathered a block at a time.
#include "library/backend/host/panels.hpp"

namespace gemmlt::host {
namespace {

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

}  // namespace

template <class Real>
Panels<Real> panelsOfImages(const GemmArguments& gemm) {
  const auto load = gemm.typeB == DataType::f16 ? gather<Half, Real> : gather<BFloat16, Real>;
  return {true, [&gemm, load](Range pixels, Range depths, int64_t /*batch*/, Real* to) {
            load(gemm, pixels, depths, to);
          }};
}

template Panels<float> panelsOfImages(const GemmArguments&);
template Panels<double> panelsOfImages(const GemmArguments&);

}  // namespace gemmlt::host
