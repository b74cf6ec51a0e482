// The 3D transform for any side, by plain FMAs. A fibre is the K elements along one axis. A thread holds one
// in registers and replaces it by its product with B, so each of the three passes can work in place.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/transform3d/shape.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::transform3d {

template <Shape kShape>
class Fibres {
  static constexpr uint32_t kMatrixPitch = kShape.matrixPitch();
  static constexpr uint32_t kSlabsHeld = kShape.slabsHeld();

  // Element e of fibre (outer, inner) is at data[outer * outerStep + inner * innerStep + e * step].
  template <class Element>
  struct View {
    Element* data;
    uint32_t outerStep;
    uint32_t innerStep;
    uint32_t step;
  };

 public:
  GEMMLT_DEVICE Fibres(const GemmArguments& arguments, double* shared)
      : arguments_(arguments),
        side_(static_cast<uint32_t>(arguments.k)),
        reciprocal_(ceilDiv(1U << kReciprocalBits, side_)),
        matrix_(shared),
        slabs_(shared + kShape.side * kMatrixPitch) {}

  GEMMLT_DEVICE void run() const {
    loadMatrix();
    Work work;
    for (WorkQueue queue(arguments_.schedule, workgroupIndex()); queue.pop(arguments_.schedule, work);) {
      transform(reinterpret_cast<const double*>(arguments_.a.data) + work.tile * arguments_.a.stride,
                reinterpret_cast<double*>(arguments_.d.data) + work.tile * arguments_.d.stride);
    }
  }

 private:
  // Exact for every index within a tensor, as 32^3 * 32 is 2^20. The quotient stays below 2^10.
  static constexpr uint32_t kReciprocalBits = 20;
  GEMMLT_DEVICE uint32_t rowOf(uint32_t index) const { return index * reciprocal_ >> kReciprocalBits; }

  // Transposed, and padded with zeros.
  GEMMLT_DEVICE void loadMatrix() const {
    const auto* matrix = reinterpret_cast<const double*>(arguments_.b.data);
    for (uint32_t at = threadIndex(); at < side_ * kMatrixPitch; at += kShape.threads) {
      const uint32_t row = at % kMatrixPitch;
      matrix_[at] = row < side_ ? matrix[row * side_ + at / kMatrixPitch] : 0;
    }
    barrier();
  }

  GEMMLT_DEVICE void transform(const double* input, double* output) const {
    const uint32_t area = side_ * side_;
    const uint32_t rowPitch = side_ | 1;  // Odd, so that neighbouring rows start in different banks.
    const uint32_t slabPitch = side_ * rowPitch;
    const View<const double> inputAlongI{input, side_, 1, area};
    const View<double> alongJ{slabs_, slabPitch, 1, rowPitch};
    const View<double> alongK{slabs_, slabPitch, rowPitch, 1};

    // A tensor that outgrows shared memory waits in the output between the first two passes.
    constexpr bool kHeld = kSlabsHeld == kShape.side;
    if constexpr (kHeld) {
      pass(side_, inputAlongI, {slabs_, rowPitch, 1, slabPitch});
    } else {
      pass(side_, inputAlongI, {output, side_, 1, area});
      barrierForStores();
    }
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < side_; first += kSlabsHeld) {
      const uint32_t slabs = lesser(uint32_t{kSlabsHeld}, side_ - first);
      double* part = output + first * area;
      pass(slabs, kHeld ? alongJ : View<double>{part, area, 1, side_}, alongJ);
      pass(slabs, alongK, alongK);
      for (uint32_t at = threadIndex(); at < slabs * area; at += kShape.threads)
        part[at] = slabs_[at + rowOf(at) * (rowPitch - side_)];
      barrier();
    }
  }

  template <class Element>
  GEMMLT_DEVICE void pass(uint32_t outers, const View<Element>& from, const View<double>& to) const {
    GEMMLT_ROLLED
    for (uint32_t index = threadIndex(); index < outers * side_; index += kShape.threads) {
      const uint32_t outer = rowOf(index);
      const uint32_t inner = index - outer * side_;
      const double* source = from.data + (outer * from.outerStep + inner * from.innerStep);
      double* target = to.data + (outer * to.outerStep + inner * to.innerStep);

      // Past the side, the last element is read again and dropped, which needs no branch.
      const uint32_t last = unhoisted(side_ - 1);
      double fibre[kShape.side];
      GEMMLT_UNROLL
      for (uint32_t e = 0; e < kShape.side; ++e) {
        const double value = source[lesser(e, last) * from.step];
        fibre[e] = e <= last ? value : 0;
      }
      GEMMLT_ROLLED
      for (uint32_t column = 0; column < side_; ++column) {
        double acc = 0;
        GEMMLT_UNROLL
        for (uint32_t e = 0; e < kShape.side; ++e) acc += fibre[e] * matrix_[column * kMatrixPitch + e];
        target[column * to.step] = acc;
      }
    }
    barrier();
  }

  const GemmArguments& arguments_;
  uint32_t side_;
  uint32_t reciprocal_;
  double* matrix_;
  double* slabs_;
};

}  // namespace gemmlt::transform3d
