#include "python-free-tools/sim/opcodes/vector_table.hpp"

#include <cmath>

#include "kernels/common/formats.hpp"
#include "python-free-tools/sim/opcodes/narrow_float.hpp"

namespace gemmlt::sim {
namespace {

template <auto kFunction, class Result, class... Types, size_t... kAt>
[[gnu::always_inline]] inline void computeLanes(Result (*)(Types...), std::index_sequence<kAt...>,
                                                const VectorSources sources, VectorResults& results,
                                                int runs) {
#pragma omp simd
  for (int lane = 0; lane < 32 * runs; ++lane) {
    toWords(kFunction(fromWords<Types>((*sources.low[kAt])[lane], (*sources.high[kAt])[lane])...),
            results.low[lane], results.high[lane], results.flag[lane]);
  }
}

constexpr bool kReadsDestination = true;

template <auto kFunction>
constexpr VectorOpcode op(const char* names, bool readsDestination = false) {
  constexpr auto kCompute = [](const VectorSources& sources, VectorResults& results, int runs) {
    constexpr int kCount = signatureOf(+kFunction).sourceCount;
    computeLanes<kFunction>(+kFunction, std::make_index_sequence<kCount>{}, sources, results, runs);
  };
  return {names, signatureOf(+kFunction), kCompute, readsDestination};
}

template <class Lambda>
constexpr VectorOpcode op(const char* names, Lambda /*function*/, bool readsDestination = false) {
  return op<Lambda{}>(names, readsDestination);
}

U32 unsigned24(U32 a) { return a & 0xFFFFFF; }
I32 signed24(U32 a) { return static_cast<I32>(a << 8) >> 8; }
U32 lowBits(U32 count) { return (1U << (count & 31)) - 1; }
U32 pack(U16 low, U16 high) { return low | U32{high} << 16; }
Flagged<U32> add(U32 a, U32 b, bool carry) { return {a + b + carry, U64{a} + b + carry > UINT32_MAX}; }
Flagged<U32> subtract(U32 a, U32 b, bool borrow) { return {a - b - borrow, U64{b} + borrow > a}; }

// The product is rounded, which the explicit fma keeps the compiler from undoing.
float unfusedMultiplyAdd(float a, float b, float c) {
  return flushed(flushed(std::fma(flushed(a), flushed(b), -0.0F)) + flushed(c));
}

I32 signedField(I32 a, U32 offset, U32 width) {
  const U32 sign = (1U << (width & 31)) >> 1;
  return static_cast<I32>(((a >> (offset & 31) & lowBits(width)) ^ sign) - sign);
}

// Selectors 0 to 7 take a byte of a:b, 8 to 11 spread the sign of one of its halves, 12 is 0 and the rest
// 0xFF.
U32 permuteBytes(U32 a, U32 b, U32 selectors) {
  U32 result = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 32; i += 8) {
    const U32 selector = selectors >> i & 0xFF;
    const U32 index = selector < 8 ? selector : 2 * selector + 1;
    const U32 byte = ((index & 4) != 0 ? a : b) >> (index % 4 * 8) & 0xFF;
    const U32 spread = selector < 12 ? byte >> 7 : selector > 12;
    result |= (selector < 8 ? byte : spread * 0xFF) << i;
  }
  return result;
}

U32 truthTable(U32 a, U32 b, U32 c, U32 table) {
  U32 result = 0;
#pragma GCC unroll 8
  for (U32 row = 0; row < 8; ++row) {
    result |= -(table >> row & 1) & ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) &
              ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

template <class Float>
float widen(U32 a) {
  return Float::value(a);
}

template <class Float>
U64 widenPair(U16 a) {
  return fromWords<U64>(std::bit_cast<U32>(Float::value(a)), std::bit_cast<U32>(Float::value(a >> 8)));
}

// Only the scale's exponent counts.
template <class Float>
U32 widenPairToHalves(U16 a, U32 scale) {
  const auto factor = std::bit_cast<float>(scale & 0x7F800000);
  return pack(Half(Float::value(a) * factor).bits, Half(Float::value(a >> 8) * factor).bits);
}

template <class Float>
U16 narrowPair(float a, float b) {
  return Float::code(a) | Float::code(b) << 8;
}

U16 halfTowardsZero(float a) {
  const Half nearest(a);
  return nearest.bits - (std::abs(static_cast<float>(nearest)) > std::abs(a) ? 1 : 0);
}

// With a NaN among them, the least of the others.
float median(float a, float b, float c) {
  if (std::isunordered(a, b) || std::isnan(c)) return std::fmin(std::fmin(a, b), c);
  return greater(lesser(a, b), lesser(greater(a, b), c));
}

// The mask's bits: signalling NaN, quiet NaN, then the kinds of number from -infinity up to +infinity.
bool isOfClass(U32 a, U32 mask) {
  const U32 size = a & 0x7FFFFFFF;
  const U32 rank = (size > 0) + (size >= 0x800000) + (size >= 0x7F800000);
  return (mask >> (size > 0x7F800000 ? size >> 22 & 1 : a != size ? 5 - rank : 6 + rank) & 1) != 0;
}

// clang-format off
const OpcodeTable<VectorOpcode> kOpcodes{
  op("mov_b32 accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32", [](U32 a) { return a; }),
  op("mov_b64", [](U64 a) { return a; }),
  op("cndmask_b32", [](U32 a, U32 b, bool mask) { return mask ? b : a; }),

  op("add_u32 add_nc_u32", [](U32 a, U32 b) { return a + b; }),
  op("sub_u32 sub_nc_u32", [](U32 a, U32 b) { return a - b; }),
  op("subrev_u32 subrev_nc_u32", [](U32 a, U32 b) { return b - a; }),
  op("sub_u32:clamp sub_nc_u32:clamp", [](U32 a, U32 b) { return a - lesser(a, b); }),
  op("add3_u32", [](U32 a, U32 b, U32 c) { return a + b + c; }),
  op("add_co_u32", [](U32 a, U32 b) { return add(a, b, false); }),
  op("sub_co_u32", [](U32 a, U32 b) { return subtract(a, b, false); }),
  op("subrev_co_u32", [](U32 a, U32 b) { return subtract(b, a, false); }),
  op<add>("addc_co_u32 add_co_ci_u32"),
  op<subtract>("subb_co_u32 sub_co_ci_u32"),
  op("subbrev_co_u32 subrev_co_ci_u32", [](U32 a, U32 b, bool borrow) { return subtract(b, a, borrow); }),
  op("mul_lo_u32", [](U32 a, U32 b) { return a * b; }),
  op("mul_hi_u32", [](U32 a, U32 b) { return static_cast<U32>(U64{a} * b >> 32); }),
  op("mul_hi_i32", [](I32 a, I32 b) { return static_cast<I32>(I64{a} * b >> 32); }),
  op("mul_u32_u24", [](U32 a, U32 b) { return unsigned24(a) * unsigned24(b); }),
  op("mul_hi_u32_u24", [](U32 a, U32 b) { return static_cast<U32>(U64{unsigned24(a)} * unsigned24(b) >> 32); }),
  op("mul_i32_i24", [](U32 a, U32 b) { return static_cast<U32>(signed24(a)) * signed24(b); }),
  op("mad_u32_u24", [](U32 a, U32 b, U32 c) { return unsigned24(a) * unsigned24(b) + c; }),
  op("mad_i32_i24", [](U32 a, U32 b, U32 c) { return static_cast<U32>(signed24(a)) * signed24(b) + c; }),
  op("mad_u64_u32 mad_co_u64_u32", [](U32 a, U32 b, U64 c) { return Flagged<U64>{U64{a} * b + c, U64{a} * b > ~c}; }),
  op("mad_i64_i32 mad_co_i64_i32", [](I32 a, I32 b, I64 c) {
    const __int128 sum = __int128{a} * b + c;
    return Flagged<U64>{static_cast<U64>(sum), sum < 0};
  }),
  op<lesser<U32>>("min_u32"),
  op<lesser<I32>>("min_i32"),
  op<greater<U32>>("max_u32"),
  op<greater<I32>>("max_i32"),
  op("med3_i32", [](I32 a, I32 b, I32 c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }),
  op("med3_u32", [](U32 a, U32 b, U32 c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }),
  op("min3_u32", [](U32 a, U32 b, U32 c) { return lesser(lesser(a, b), c); }),
  op("min3_i32", [](I32 a, I32 b, I32 c) { return lesser(lesser(a, b), c); }),
  op("max3_u32", [](U32 a, U32 b, U32 c) { return greater(greater(a, b), c); }),
  op("max3_i32", [](I32 a, I32 b, I32 c) { return greater(greater(a, b), c); }),
  op("mul_hi_i32_i24", [](U32 a, U32 b) { return static_cast<I32>(I64{signed24(a)} * signed24(b) >> 32); }),
  op("ffbh_u32 clz_i32_u32", [](U32 a) { return a == 0 ? -1 : std::countl_zero(a); }),
  op("ffbl_b32 ctz_i32_b32", [](U32 a) { return a == 0 ? -1 : std::countr_zero(a); }),

  op("and_b32", [](U32 a, U32 b) { return a & b; }),
  op("or_b32", [](U32 a, U32 b) { return a | b; }),
  op("xor_b32", [](U32 a, U32 b) { return a ^ b; }),
  op("not_b32", [](U32 a) { return ~a; }),
  op("or3_b32", [](U32 a, U32 b, U32 c) { return a | b | c; }),
  op("xor3_b32", [](U32 a, U32 b, U32 c) { return a ^ b ^ c; }),
  op("and_or_b32", [](U32 a, U32 b, U32 c) { return (a & b) | c; }),
  op("xad_u32", [](U32 a, U32 b, U32 c) { return (a ^ b) + c; }),
  op("bfi_b32", [](U32 a, U32 b, U32 c) { return (a & b) | (~a & c); }),
  op<truthTable>("bitop3_b32"),
  op("lshlrev_b32", [](U32 a, U32 b) { return b << (a & 31); }),
  op("lshrrev_b32", [](U32 a, U32 b) { return b >> (a & 31); }),
  op("ashrrev_i32", [](U32 a, I32 b) { return b >> (a & 31); }),
  op("lshlrev_b64", [](U32 a, U64 b) { return b << (a & 63); }),
  op("lshrrev_b64", [](U32 a, U64 b) { return b >> (a & 63); }),
  op("ashrrev_i64", [](U32 a, I64 b) { return b >> (a & 63); }),
  op("lshl_add_u32", [](U32 a, U32 b, U32 c) { return (a << (b & 31)) + c; }),
  op("lshl_add_u64", [](U64 a, U32 b, U64 c) { return (a << (b & 7)) + c; }),
  op("add_lshl_u32", [](U32 a, U32 b, U32 c) { return (a + b) << (c & 31); }),
  op("lshl_or_b32", [](U32 a, U32 b, U32 c) { return a << (b & 31) | c; }),
  op("bfe_u32", [](U32 a, U32 b, U32 c) { return a >> (b & 31) & lowBits(c); }),
  op<signedField>("bfe_i32"),
  op<reverseBits>("bfrev_b32"),
  op("alignbit_b32", [](U32 a, U32 b, U32 c) { return static_cast<U32>(fromWords<U64>(b, a) >> (c & 31)); }),
  op<permuteBytes>("perm_b32"),

  op("add_u16 add_nc_u16", [](U16 a, U16 b) { return static_cast<U16>(a + b); }),
  op("sub_u16 sub_nc_u16", [](U16 a, U16 b) { return static_cast<U16>(a - b); }),
  op("mul_lo_u16", [](U16 a, U16 b) { return static_cast<U16>(U32{a} * b); }),
  op("lshlrev_b16", [](U16 a, U16 b) { return static_cast<U16>(b << (a & 15)); }),
  op("lshrrev_b16", [](U16 a, U16 b) { return static_cast<U16>(b >> (a & 15)); }),
  op("ashrrev_i16", [](U16 a, I16 b) { return static_cast<I16>(b >> (a & 15)); }),
  op("and_b16", [](U16 a, U16 b) { return static_cast<U16>(a & b); }),
  op("or_b16", [](U16 a, U16 b) { return static_cast<U16>(a | b); }),
  op("bitop3_b16", [](U16 a, U16 b, U16 c, U32 table) { return static_cast<U16>(truthTable(a, b, c, table)); }),
  op("pack_b32_f16", [](F16 a, F16 b) { return pack(std::bit_cast<U16>(a), std::bit_cast<U16>(b)); }),

  op("add_f16", [](F16 a, F16 b) { return static_cast<F16>(static_cast<float>(a) + static_cast<float>(b)); }),
  op("mul_f16", [](F16 a, F16 b) { return static_cast<F16>(static_cast<float>(a) * static_cast<float>(b)); }),
  op("add_f32", [](float a, float b) { return a + b; }),
  op("sub_f32", [](float a, float b) { return a - b; }),
  op("subrev_f32", [](float a, float b) { return b - a; }),
  op("min_f32 min_num_f32", [](float a, float b) { return b < a || a != a ? b : a; }),
  op("max_f32 max_num_f32", [](float a, float b) { return b > a || a != a ? b : a; }),
  op<median>("med3_f32 med3_num_f32"),
  op("trunc_f32", [](float a) { return std::trunc(a); }),
  op("rndne_f32", [](float a) { return std::nearbyint(a); }),
  op("ldexp_f32", [](float a, I32 b) { return std::ldexp(a, b); }),
  op("mul_f32", [](float a, float b) { return a * b; }),
  op("fma_f32 fmaak_f32 fmamk_f32", [](float a, float b, float c) { return std::fma(a, b, c); }),
  op("fmac_f32", [](float a, float b, float c) { return std::fma(a, b, c); }, kReadsDestination),
  op<unfusedMultiplyAdd>("mad_f32 madak_f32 madmk_f32"),
  op<unfusedMultiplyAdd>("mac_f32", kReadsDestination),
  op("fma_mixlo_f16 fma_mixhi_f16", [](float a, float b, float c) { return static_cast<F16>(std::fma(a, b, c)); }),
  op<reciprocal>("rcp_f32 rcp_iflag_f32"),
  op("exp_f32", [](float a) { return flushed(std::exp2(a)); }),
  op("add_f64", [](double a, double b) { return a + b; }),
  op("mul_f64", [](double a, double b) { return a * b; }),
  op("fma_f64", [](double a, double b, double c) { return std::fma(a, b, c); }),
  op("fmac_f64", [](double a, double b, double c) { return std::fma(a, b, c); }, kReadsDestination),

  op("cvt_f32_f16", [](F16 a) { return static_cast<float>(a); }),
  op("cvt_f16_f32", [](float a) { return static_cast<F16>(a); }),
  op("cvt_pk_f16_f32", [](float a, float b) { return pack(Half(a).bits, Half(b).bits); }),
  op("cvt_pk_bf16_f32", [](float a, float b) { return pack(BFloat16(a).bits, BFloat16(b).bits); }),
  op("cvt_f32_bf16", [](U32 a) { return a << 16; }),
  op("cvt_f32_u32", [](U32 a) { return static_cast<float>(a); }),
  op("cvt_f32_i32", [](I32 a) { return static_cast<float>(a); }),
  op("cvt_u32_f32", [](float a) { return truncateTo<U32>(a); }),
  op("cvt_i32_f32", [](float a) { return truncateTo<I32>(a); }),
  op("cvt_f64_f32", [](float a) { return double{a}; }),
  op("cvt_f32_f64", [](double a) { return static_cast<float>(a); }),
  op("cvt_f32_ubyte0", [](U32 a) { return static_cast<float>(a & 0xFF); }),
  op("cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", [](float a, float b) { return pack(halfTowardsZero(a), halfTowardsZero(b)); }),

  op<widen<E4M3>>("cvt_f32_fp8"),
  op<widen<E5M2>>("cvt_f32_bf8"),
  op<widen<E4M3Fnuz>>("cvt_f32_fp8:fnuz"),
  op<widen<E5M2Fnuz>>("cvt_f32_bf8:fnuz"),
  op<widenPair<E4M3>>("cvt_pk_f32_fp8"),
  op<widenPair<E5M2>>("cvt_pk_f32_bf8"),
  op<widenPair<E4M3Fnuz>>("cvt_pk_f32_fp8:fnuz"),
  op<widenPair<E5M2Fnuz>>("cvt_pk_f32_bf8:fnuz"),
  op<narrowPair<E4M3>>("cvt_pk_fp8_f32"),
  op<narrowPair<E5M2>>("cvt_pk_bf8_f32"),
  op<narrowPair<E4M3Fnuz>>("cvt_pk_fp8_f32:fnuz"),
  op<narrowPair<E5M2Fnuz>>("cvt_pk_bf8_f32:fnuz"),
  op<widenPairToHalves<E4M3>>("cvt_scalef32_pk_f16_fp8"),
  op<widenPairToHalves<E5M2>>("cvt_scalef32_pk_f16_bf8"),

  op<isOfClass>("cmp_class_f32"),
  op<compare<I16>>("cmp_i16"),
  op<compare<U16>>("cmp_u16"),
  op<compare<U32>>("cmp_u32"),
  op<compare<I32>>("cmp_i32"),
  op<compare<U64>>("cmp_u64"),
  op<compare<I64>>("cmp_i64"),
  op<compare<float>>("cmp_f32"),
  op<compare<double>>("cmp_f64"),
};
// clang-format on

}  // namespace

const VectorOpcode* findVectorOpcode(std::string_view name) { return kOpcodes.find(name); }

}  // namespace gemmlt::sim
