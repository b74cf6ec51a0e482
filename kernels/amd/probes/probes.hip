// Each kernel runs one instruction on a State. None knows a layout or a rule: gemmlt-report states those.
#include "kernels/amd/arch/wave.hpp"
#include "kernels/amd/probes/state.hpp"

namespace gemmlt::amd::probes {

#define GEMMLT_PROBE(name)                                                                         \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(kWaveSize, kWaveSize))) void name( \
      State* state)

GEMMLT_DEVICE Lane& laneOf(State* state) { return state->lanes[gemmlt::threadIndex()]; }

template <class T>
GEMMLT_DEVICE T read(const uint32_t* words) {
  T value;
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}

GEMMLT_DEVICE void setResult(State* state, auto value) {
  __builtin_memcpy(laneOf(state).d, &value, sizeof value);
}

GEMMLT_DEVICE __amdgpu_buffer_rsrc_t bufferIn(const State* state) {
  return bufferOf(reinterpret_cast<const std::byte*>(state->memory), uniform(state->bufferBytes));
}

GEMMLT_PROBE(bufferLoad4) {
  setResult(state, __builtin_amdgcn_raw_buffer_load_b32(bufferIn(state), laneOf(state).offset, 0, 0));
}

GEMMLT_PROBE(bufferLoad16) {
  setResult(state, __builtin_amdgcn_raw_buffer_load_b128(bufferIn(state), laneOf(state).offset, 0, 0));
}

#ifndef GEMMLT_RDNA

#ifdef GEMMLT_CDNA4
constexpr int kLdsWords = 160 << 8;
#else
constexpr int kLdsWords = 64 << 8;
#endif

// Copies the state's LDS in before `use`, and out after it.
GEMMLT_DEVICE void withLds(State* state, const auto& use) {
  alignas(kChunkBytes) static GEMMLT_WORKGROUP_MEMORY uint32_t all[kLdsWords];
  uint32_t* lds = all + uniform(state->ldsAddress) / kWordBytes;
  for (uint32_t i = gemmlt::threadIndex(); i < kWords; i += kWaveSize) lds[i] = state->lds[i];
  awaitLdsOnly();
  barrier();
  use(reinterpret_cast<std::byte*>(lds));
  awaitLoadsOnly();
  barrier();
  for (uint32_t i = gemmlt::threadIndex(); i < kWords; i += kWaveSize) state->lds[i] = lds[i];
}

template <int kBytes, int kOffset>
GEMMLT_DEVICE void loadDirectly(State* state) {
  withLds(state, [&](std::byte* lds) {
    // loadToLds takes the offset off the pointer again.
    loadToLds<kBytes, kOffset>(bufferIn(state), laneOf(state).offset, uniform(state->scalarOffset),
                               lds + kOffset);
  });
}

GEMMLT_PROBE(directLoad4) { loadDirectly<4, 0>(state); }
GEMMLT_PROBE(directLoadWithOffset4) { loadDirectly<4, kImmediate>(state); }

#define GEMMLT_MFMA_PROBE(name, instruction, Sum, ...)                                                  \
  GEMMLT_PROBE(name) {                                                                                  \
    const Lane& lane = laneOf(state);                                                                   \
    setResult(state,                                                                                    \
              __builtin_amdgcn_mfma_##instruction(read<__VA_ARGS__>(lane.a), read<__VA_ARGS__>(lane.b), \
                                                  read<Vector<Sum, 4>>(lane.d), 0, 0, 0));              \
  }

#endif

#if defined(GEMMLT_RDNA3)

#define GEMMLT_WMMA_PROBE(name, type, ...)                                                                \
  GEMMLT_PROBE(name) {                                                                                    \
    const Lane& lane = laneOf(state);                                                                     \
    setResult(state,                                                                                      \
              __builtin_amdgcn_wmma_f32_16x16x16_##type##_w32(                                            \
                  read<__VA_ARGS__>(lane.a), read<__VA_ARGS__>(lane.b), read<Vector<float, 8>>(lane.d))); \
  }

GEMMLT_WMMA_PROBE(multiplyF16, f16, Vector<_Float16, 16>)
GEMMLT_WMMA_PROBE(multiplyBf16, bf16, Vector<int16_t, 16>)

GEMMLT_PROBE(multiplyI8) {
  using Bytes = Vector<int32_t, 4>;
  const Lane& lane = laneOf(state);
  setResult(state,
            __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, read<Bytes>(lane.a), true, read<Bytes>(lane.b),
                                                       read<Vector<int32_t, 8>>(lane.d), false));
}

#elif defined(GEMMLT_CDNA2)

GEMMLT_MFMA_PROBE(multiplyF16, f32_16x16x16f16, float, Vector<_Float16, 4>)
GEMMLT_MFMA_PROBE(multiplyBf16, f32_16x16x16bf16_1k, float, Vector<int16_t, 4>)
GEMMLT_MFMA_PROBE(multiplyI8, i32_16x16x16i8, int32_t, int32_t)

#elif defined(GEMMLT_CDNA4)

GEMMLT_MFMA_PROBE(multiplyF16, f32_16x16x32_f16, float, Vector<_Float16, 8>)
GEMMLT_MFMA_PROBE(multiplyBf16, f32_16x16x32_bf16, float, Vector<__bf16, 8>)
GEMMLT_MFMA_PROBE(multiplyI8, i32_16x16x64_i8, int32_t, Vector<int32_t, 4>)

template <int kSide, bool kScaled, Modifiers kWith>
GEMMLT_DEVICE void multiplyIfAsked(State* state) {
  const Modifiers& asked = state->modifiers;
  if (uniform(asked.formatA == kWith.formatA && asked.formatB == kWith.formatB &&
              asked.byteA == kWith.byteA && asked.byteB == kWith.byteB) == 0)
    return;
  const Lane& lane = laneOf(state);
  const auto a = read<Vector<int32_t, 8>>(lane.a);
  const auto b = read<Vector<int32_t, 8>>(lane.b);
  const auto c = read<Vector<float, kSide * kSide / kWaveSize>>(lane.d);
  // Literal zeros select the form that has no scales.
  const uint32_t scaleA = kScaled ? lane.scaleA : 0;
  const uint32_t scaleB = kScaled ? lane.scaleB : 0;
  if constexpr (kSide == 16) {
    setResult(state, __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
                         a, b, c, kWith.formatA, kWith.formatB, kWith.byteA, scaleA, kWith.byteB, scaleB));
  } else {
    setResult(state, __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(
                         a, b, c, kWith.formatA, kWith.formatB, kWith.byteA, scaleA, kWith.byteB, scaleB));
  }
}

// It has every pair of formats with the first bytes, and every pair of bytes with the first format.
template <int kSide>
GEMMLT_DEVICE void multiplyScaled(State* state) {
  unrolled<kFormats * kFormats>(
      [&]<int kAt> { multiplyIfAsked<kSide, true, Modifiers{kAt / kFormats, kAt % kFormats, 0, 0}>(state); });
  unrolled<15>(
      [&]<int kAt> { multiplyIfAsked<kSide, true, Modifiers{0, 0, (kAt + 1) / 4, (kAt + 1) % 4}>(state); });
}

GEMMLT_PROBE(multiplyScaled16) { multiplyScaled<16>(state); }
GEMMLT_PROBE(multiplyScaled32) { multiplyScaled<32>(state); }

GEMMLT_PROBE(multiplyFp8) {
  unrolled<4>([&]<int kAt> { multiplyIfAsked<16, false, Modifiers{kAt / 2, kAt % 2, 0, 0}>(state); });
}

GEMMLT_PROBE(directLoad12) { loadDirectly<12, 0>(state); }
GEMMLT_PROBE(directLoad16) { loadDirectly<16, 0>(state); }
GEMMLT_PROBE(directLoadWithOffset12) { loadDirectly<12, kImmediate>(state); }
GEMMLT_PROBE(directLoadWithOffset16) { loadDirectly<16, kImmediate>(state); }

GEMMLT_PROBE(transposingRead) {
  withLds(state, [&](std::byte* lds) {
    using Items = __attribute__((address_space(3))) Vector<int16_t, 4>;  // No named cast can give this.
    setResult(state, __builtin_amdgcn_ds_read_tr16_b64_v4i16((Items*)(lds + laneOf(state).offset)));
  });
}

GEMMLT_PROBE(swapLanes16) {
  setResult(state, __builtin_amdgcn_permlane16_swap(laneOf(state).a[0], laneOf(state).b[0], false, false));
}

GEMMLT_PROBE(swapLanes32) {
  setResult(state, __builtin_amdgcn_permlane32_swap(laneOf(state).a[0], laneOf(state).b[0], false, false));
}

// The compiler takes the address for aligned, so this is one load.
template <class Bits>
GEMMLT_DEVICE void loadGlobal(State* state) {
  const std::byte* from = reinterpret_cast<const std::byte*>(state->memory) + laneOf(state).offset;
  setResult(state, uint32_t{*reinterpret_cast<const Bits*>(from)});
}

GEMMLT_PROBE(globalLoad2) { loadGlobal<uint16_t>(state); }
GEMMLT_PROBE(globalLoad4) { loadGlobal<uint32_t>(state); }

#endif

}  // namespace gemmlt::amd::probes
