// A group as a record that a program may rewrite on the device, and the way between that and a matmul.
#ifndef GEMMLT_EXT_USER_ARGUMENTS_HPP
#define GEMMLT_EXT_USER_ARGUMENTS_HPP

#include <gemmlt/ext/matmul.hpp>

namespace gemmlt_ext {
inline namespace v1 {

// Of each pair of strides, the first is the leading dimension and the second the batch stride.
struct __attribute__((packed)) UserArguments {
  uint32_t m, n, batch, k;
  void *d, *c, *a, *b;
  uint32_t strideD1, strideD2, strideC1, strideC2, strideA1, strideA2, strideB1, strideB2;
  int8_t alpha[16], beta[16];
  void *scaleA, *scaleB, *scaleC, *scaleD, *scaleAlphaVec, *bias;
  int biasType;  // It must keep its default, like activationType.
  uint32_t reserved;
  void* e;  // Aux.
  uint32_t strideE1, strideE2;
  float act0, act1;
  int activationType;
};
static_assert(sizeof(UserArguments) == 196);

namespace detail {

inline uint64_t oneOf(gemmltDataType_t scaleType) {
  const auto bits = [](auto one) {
    uint64_t all = 0;
    std::memcpy(&all, &one, sizeof one);
    return all;
  };
  return scaleType == GEMMLT_R_64F ? bits(1.0) : scaleType == GEMMLT_R_32I ? bits(1) : bits(1.0F);
}

inline void checkFitsRecord(const Matmul& matmul) {
  if (!matmul.beta.onHost || matmul.scaleType == GEMMLT_R_16F)
    unsupported("UserArguments cannot hold an alpha and a beta that are f16 or have POINTER_MODE_DEVICE");
}

// hipBLASLt does not publish its numbers for these two, but has 0 for none.
inline int activationTypeOf(const Matmul& matmul) {
  return matmul.epilogue() & ~(GEMMLT_EPILOGUE_DEFAULT | kBiases | kAux);
}
inline int biasTypeOf(const Matmul& matmul) {
  return (matmul.epilogue() & kBiases) == 0
             ? 0
             : matmul.desc.get<gemmltDataType_t>(GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE);
}

inline UserArguments recordOf(const Matmul& matmul) {
  checkFitsRecord(matmul);
  const auto narrow = [](int64_t value) {
    if (value < 0 || value > UINT32_MAX)
      unsupported("a size or a stride is " + std::to_string(value) +
                  ", but UserArguments has 32 bits for it");
    return static_cast<uint32_t>(value);
  };
  const Sizes sizes = matmul.sizes();
  UserArguments record{};
  record.m = narrow(sizes.m);
  record.n = narrow(sizes.n);
  record.k = narrow(sizes.k);
  record.batch = narrow(sizes.batch);
  record.a = const_cast<void*>(matmul.data[kA]);
  record.b = const_cast<void*>(matmul.data[kB]);
  record.c = const_cast<void*>(matmul.data[kC]);
  record.d = matmul.output();
  record.strideA1 = narrow(sizes.ld[kA]);
  record.strideB1 = narrow(sizes.ld[kB]);
  record.strideC1 = narrow(sizes.ld[kC]);
  record.strideD1 = narrow(sizes.ld[kD]);
  record.strideA2 = narrow(sizes.stride[kA]);
  record.strideB2 = narrow(sizes.stride[kB]);
  record.strideC2 = narrow(sizes.stride[kC]);
  record.strideD2 = narrow(sizes.stride[kD]);
  const uint64_t alpha = matmul.alpha.onHost ? matmul.alpha.bits : oneOf(matmul.scaleType);
  std::memcpy(record.alpha, &alpha, sizeof alpha);
  std::memcpy(record.beta, &matmul.beta.bits, sizeof matmul.beta.bits);
  record.scaleAlphaVec = const_cast<void*>(matmul.alpha.onDevice);
  record.scaleA = matmul.pointer(GEMMLT_MATMUL_DESC_A_SCALE_POINTER);
  record.scaleB = matmul.pointer(GEMMLT_MATMUL_DESC_B_SCALE_POINTER);
  record.scaleC = matmul.pointer(GEMMLT_MATMUL_DESC_C_SCALE_POINTER);
  record.scaleD = matmul.pointer(GEMMLT_MATMUL_DESC_D_SCALE_POINTER);
  if ((matmul.epilogue() & kBiases) != 0) record.bias = matmul.pointer(GEMMLT_MATMUL_DESC_BIAS_POINTER);
  record.biasType = biasTypeOf(matmul);
  if ((matmul.epilogue() & kAux) != 0) {
    const auto stride = [&](auto attribute, int64_t packed) {
      const auto given = matmul.desc.get<int64_t>(attribute);
      return narrow(given != 0 ? given : packed);
    };
    const bool rowOrder =
        matmul.layouts[kD].get<gemmltOrder_t>(GEMMLT_MATRIX_LAYOUT_ORDER) == GEMMLT_ORDER_ROW;
    record.e = matmul.pointer(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER);
    record.strideE1 = stride(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, rowOrder ? sizes.n : sizes.m);
    record.strideE2 = stride(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE,
                             record.strideE1 * (rowOrder ? sizes.m : sizes.n));
  }
  record.act0 = matmul.desc.get<float>(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT);
  record.act1 = matmul.desc.get<float>(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT);
  record.activationType = activationTypeOf(matmul);
  return record;
}

// hipBLASLt's kernels would follow such a record, so to go on would give another result.
inline void checkKeepsEpilogue(const UserArguments& record, const Matmul& original) {
  const auto keep = [](const char* field, int value, int expected) {
    if (value == expected) return;
    unsupported(std::string(field) + " is " + std::to_string(value) + ", but must keep its default, " +
                std::to_string(expected) + "; setProblem chooses the epilogue");
  };
  keep("activationType", record.activationType, activationTypeOf(original));
  if (record.bias != nullptr && (original.epilogue() & kBiases) == 0)
    unsupported("bias is set, but the epilogue of setProblem has none");
  if (record.bias != nullptr) keep("biasType", record.biasType, biasTypeOf(original));
  if (record.e != nullptr && (original.epilogue() & kAux) == 0)
    unsupported("e is set, but the epilogue of setProblem has no aux");
  const uint64_t one = oneOf(original.scaleType);
  if (record.scaleAlphaVec != nullptr &&
      std::memcmp(record.alpha, &one, original.scaleType == GEMMLT_R_64F ? 8 : 4) != 0)
    unsupported("scaleAlphaVec is set, so alpha must be 1");
}

// The original gives what a record does not hold.
inline Matmul matmulOf(const UserArguments& record, const Matmul& original) {
  checkFitsRecord(original);
  Matmul matmul = original.copy();
  matmul.resize({record.m,
                 record.n,
                 record.k,
                 record.batch,
                 {record.strideA1, record.strideB1, record.strideC1, record.strideD1},
                 {record.strideA2, record.strideB2, record.strideC2, record.strideD2}});
  if (matmul.isIdle()) return matmul;
  checkKeepsEpilogue(record, original);
  GemmInputs inputs;
  inputs.setA(record.a);
  inputs.setB(record.b);
  inputs.setC(record.c);
  inputs.setD(record.d);
  inputs.setAlpha(record.alpha);
  inputs.setBeta(record.beta);
  inputs.setBias(record.bias);
  inputs.setScaleA(record.scaleA);
  inputs.setScaleB(record.scaleB);
  inputs.setScaleC(record.scaleC);
  inputs.setScaleD(record.scaleD);
  inputs.setScaleAlphaVec(record.scaleAlphaVec);
  inputs.setAux(record.e);
  inputs.setScaleAux(original.pointer(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER));
  inputs.setAmaxD(original.pointer(GEMMLT_MATMUL_DESC_AMAX_D_POINTER));
  matmul.point(inputs);
  const bool aux = record.e != nullptr;
  matmul.desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, aux ? record.strideE1 : 0);
  matmul.desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, aux ? record.strideE2 : 0);
  matmul.desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT, record.act0);
  matmul.desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, record.act1);
  return matmul;
}

}  // namespace detail
}  // namespace v1
}  // namespace gemmlt_ext

#endif
