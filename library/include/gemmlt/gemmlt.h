/* gemmlt: D = activation(alpha * op(A) * op(B) + beta * C + bias), column-major.
 *
 * Parameter order, enum numbers and struct layouts are those of hipBLASLt 1.x; gemmlt's own additions are
 * numbered from 2000. A value that is declared here but not implemented gives GEMMLT_STATUS_NOT_SUPPORTED. */
#ifndef GEMMLT_GEMMLT_H
#define GEMMLT_GEMMLT_H

#include <stddef.h>
#include <stdint.h>

#define GEMMLT_VERSION_MAJOR 0
#define GEMMLT_VERSION_MINOR 6
#define GEMMLT_VERSION_PATCH 0

#define GEMMLT_API __attribute__((visibility("default")))

#ifdef __cplusplus
/* A fixed base makes any int a legal value in C++, as it is in C, so unknown values can be refused. */
#define GEMMLT_ENUM enum : int
extern "C" {
#else
#define GEMMLT_ENUM enum
#endif

/* clang-format off */
typedef GEMMLT_ENUM {
  GEMMLT_STATUS_SUCCESS = 0,
  GEMMLT_STATUS_NOT_INITIALIZED = 1,
  GEMMLT_STATUS_ALLOC_FAILED = 2,
  GEMMLT_STATUS_INVALID_VALUE = 3,
  GEMMLT_STATUS_MAPPING_ERROR = 4,
  GEMMLT_STATUS_EXECUTION_FAILED = 5,
  GEMMLT_STATUS_INTERNAL_ERROR = 6,
  GEMMLT_STATUS_NOT_SUPPORTED = 7,
  GEMMLT_STATUS_ARCH_MISMATCH = 8,
  GEMMLT_STATUS_HANDLE_IS_NULLPTR = 9,
  GEMMLT_STATUS_INVALID_ENUM = 10,
  GEMMLT_STATUS_UNKNOWN = 11
} gemmltStatus_t;

typedef GEMMLT_ENUM {
  GEMMLT_BACKEND_HIP = 2000,
  GEMMLT_BACKEND_CUDA = 2001,
  GEMMLT_BACKEND_HOST = 2002
} gemmltBackend_t;

typedef GEMMLT_ENUM { GEMMLT_OP_N = 111, GEMMLT_OP_T = 112, GEMMLT_OP_C = 113 } gemmltOperation_t;

typedef GEMMLT_ENUM {
  GEMMLT_COMPUTE_16F = 0,
  GEMMLT_COMPUTE_16F_PEDANTIC = 1,
  GEMMLT_COMPUTE_32F = 2,
  GEMMLT_COMPUTE_32F_PEDANTIC = 3,
  GEMMLT_COMPUTE_32F_FAST_16F = 4,
  GEMMLT_COMPUTE_32F_FAST_16BF = 5,
  GEMMLT_COMPUTE_32F_FAST_TF32 = 6,
  GEMMLT_COMPUTE_64F = 7,
  GEMMLT_COMPUTE_64F_PEDANTIC = 8,
  GEMMLT_COMPUTE_32I = 9,
  GEMMLT_COMPUTE_32I_PEDANTIC = 10,
  GEMMLT_COMPUTE_32F_EMULATED_16BFX9 = 78, /* f32's accuracy by whichever split is fastest, or by none. */
  GEMMLT_COMPUTE_32F_FAST_8F_FNUZ = 100,
  GEMMLT_COMPUTE_32F_FAST_8BF_FNUZ = 101,
  GEMMLT_COMPUTE_32F_FAST_8F8BF_FNUZ = 102,
  GEMMLT_COMPUTE_32F_FAST_8BF8F_FNUZ = 103
} gemmltComputeType_t;

typedef GEMMLT_ENUM {
  GEMMLT_R_32F = 0, GEMMLT_R_64F = 1, GEMMLT_R_16F = 2, GEMMLT_R_8I = 3,
  GEMMLT_C_32F = 4, GEMMLT_C_64F = 5, GEMMLT_C_16F = 6, GEMMLT_C_8I = 7,
  GEMMLT_R_8U = 8, GEMMLT_C_8U = 9, GEMMLT_R_32I = 10, GEMMLT_C_32I = 11,
  GEMMLT_R_32U = 12, GEMMLT_C_32U = 13, GEMMLT_R_16BF = 14, GEMMLT_C_16BF = 15,
  GEMMLT_R_4I = 16, GEMMLT_C_4I = 17, GEMMLT_R_4U = 18, GEMMLT_C_4U = 19,
  GEMMLT_R_16I = 20, GEMMLT_C_16I = 21, GEMMLT_R_16U = 22, GEMMLT_C_16U = 23,
  GEMMLT_R_64I = 24, GEMMLT_C_64I = 25, GEMMLT_R_64U = 26, GEMMLT_C_64U = 27,
  GEMMLT_R_8F_E4M3 = 28, GEMMLT_R_8F_E5M2 = 29, GEMMLT_R_8F_UE8M0 = 30,
  GEMMLT_R_6F_E2M3 = 31, GEMMLT_R_6F_E3M2 = 32, GEMMLT_R_4F_E2M1 = 33,
  GEMMLT_DATATYPE_INVALID = 255, /* "unset" */
  GEMMLT_R_8F_E4M3_FNUZ = 1000, GEMMLT_R_8F_E5M2_FNUZ = 1001
} gemmltDataType_t;

typedef GEMMLT_ENUM {
  GEMMLT_EPILOGUE_DEFAULT = 1,
  GEMMLT_EPILOGUE_RELU = 2,
  GEMMLT_EPILOGUE_BIAS = 4,
  GEMMLT_EPILOGUE_RELU_BIAS = 6,
  GEMMLT_EPILOGUE_GELU = 32,
  GEMMLT_EPILOGUE_GELU_BIAS = 36,
  GEMMLT_EPILOGUE_RELU_AUX = 130,
  GEMMLT_EPILOGUE_RELU_AUX_BIAS = 134,
  GEMMLT_EPILOGUE_GELU_AUX = 160,
  GEMMLT_EPILOGUE_GELU_AUX_BIAS = 164,
  GEMMLT_EPILOGUE_DGELU = 192,
  GEMMLT_EPILOGUE_DGELU_BGRAD = 208,
  GEMMLT_EPILOGUE_BGRADA = 256,
  GEMMLT_EPILOGUE_BGRADB = 512,
  GEMMLT_EPILOGUE_SWISH_EXT = 65536,
  GEMMLT_EPILOGUE_SWISH_BIAS_EXT = 65540,
  GEMMLT_EPILOGUE_SWISH_AUX_EXT = 65664,
  GEMMLT_EPILOGUE_SWISH_AUX_BIAS_EXT = 65668,
  GEMMLT_EPILOGUE_CLAMP_EXT = 131072,
  GEMMLT_EPILOGUE_CLAMP_BIAS_EXT = 131076,
  GEMMLT_EPILOGUE_CLAMP_AUX_EXT = 131200,
  GEMMLT_EPILOGUE_CLAMP_AUX_BIAS_EXT = 131204,
  /* Gates make each row of D from two rows of op(A), so D has half as many. */
  GEMMLT_EPILOGUE_SWIGLU = 16777216,
  GEMMLT_EPILOGUE_SWIGLU_BIAS = 16777220,
  GEMMLT_EPILOGUE_GEGLU = 33554432,
  GEMMLT_EPILOGUE_GEGLU_BIAS = 33554436,
  GEMMLT_EPILOGUE_CLAMPED_SWIGLU = 67108864,
  GEMMLT_EPILOGUE_CLAMPED_SWIGLU_BIAS = 67108868
} gemmltEpilogue_t;

/* The rows of op(A), its scales and the bias under a gate. */
typedef GEMMLT_ENUM {
  GEMMLT_GATE_HALVES = 0,     /* All the gate rows, then all the up rows. */
  GEMMLT_GATE_INTERLEAVED = 1 /* Each gate row is followed by its up row. */
} gemmltGateLayout_t;

typedef GEMMLT_ENUM {
  GEMMLT_POINTER_MODE_HOST = 0,
  GEMMLT_POINTER_MODE_DEVICE = 1,
  GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST = 4
} gemmltPointerMode_t;

typedef GEMMLT_ENUM {
  GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F = 0,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 = 1,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0 = 2,
  GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F = 4,
  GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F = 5,
  GEMMLT_MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT = 1001,
  /* For an A of R_4I: a scale in the type of B for every 32, 64 or 128 of K, and with ZP a zero point too. */
  GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_EXT = 1006,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16BF_EXT = 1007,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16BF_EXT = 1008,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16BF_ZP_EXT = 1009,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16BF_ZP_EXT = 1010,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16BF_ZP_EXT = 1011,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_EXT = 1012,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16F_EXT = 1013,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16F_EXT = 1014,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_ZP_EXT = 1015,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16F_ZP_EXT = 1016,
  GEMMLT_MATMUL_MATRIX_SCALE_VEC128_16F_ZP_EXT = 1017
} gemmltMatmulMatrixScale_t;

/* Of R_4I weights and of their zero points. Without zero points, the unsigned code 8 stands for 0. */
typedef GEMMLT_ENUM {
  GEMMLT_INT4_ENCODING_SIGNED_EXT = 0,
  GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT = 1
} gemmltInt4Encoding_t;

/* The values of UNIFORM_SUMMATION_ORDER_EXT, which has the size of an int32_t. 0 and 1 are hipBLASLt's. */
typedef GEMMLT_ENUM {
  GEMMLT_UNIFORM_OFF = 0,
  /* A column of D depends only on A, its own column of B and the epilogue: not on n, its position, the alignment, the
   * workspace, SM_COUNT_TARGET or the other groups. */
  GEMMLT_UNIFORM_COLUMNS = 1,
  /* Nor does an element depend on m or on the other rows of A, so K is never split. Groups always sum in this way. */
  GEMMLT_UNIFORM_ELEMENTS = 2000
} gemmltUniformity_t;

typedef GEMMLT_ENUM {
  GEMMLT_ORDER_COL = 0,
  GEMMLT_ORDER_ROW = 1,
  GEMMLT_ORDER_COL16_4R16 = 100,
  GEMMLT_ORDER_COL16_4R8 = 101,
  GEMMLT_ORDER_COL16_4R4 = 102,
  GEMMLT_ORDER_COL16_4R2 = 103,
  /* These two are for 4-bit codes in gemmltMatrixTransform. In both, a 32-bit word holds 8 consecutive rows of a column. */
  GEMMLT_ORDER_ROW_PACK8 = 2000,       /* GPTQ's: the words are in row order, and ld counts them */
  GEMMLT_ORDER_COL_INTERLEAVE8 = 2001, /* AWQ's: column order, but a word's nibbles hold rows 0 2 4 6 1 3 5 7 */
  /* For 4-bit weights beside 16-bit tokens: column order, with each 32 rows shuffled within their 16 bytes.
     gemmltMatrixTransform makes it. Where no kernel reads it, the heuristic gives NOT_SUPPORTED. */
  GEMMLT_ORDER_COL_SHUFFLE32 = 2002
} gemmltOrder_t;

/* With POINTER_ARRAY, A, B, C and D are arrays in device memory, of one pointer per matrix. */
typedef GEMMLT_ENUM { GEMMLT_BATCH_MODE_STRIDED = 0, GEMMLT_BATCH_MODE_POINTER_ARRAY = 1 } gemmltBatchMode_t;

typedef GEMMLT_ENUM { GEMMLT_GEMM = 1, GEMMLT_GROUPED_GEMM = 2 } gemmltGemmType_t;

typedef GEMMLT_ENUM { GEMMLT_ARRAYS_ON_HOST = 2000, GEMMLT_ARRAYS_ON_DEVICE = 2001 } gemmltArrayLocation_t;

typedef GEMMLT_ENUM {
  GEMMLT_MATRIX_LAYOUT_BATCH_COUNT = 0,          /* int32_t, default 1 */
  GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 1, /* int64_t elements, default 0 */
  GEMMLT_MATRIX_LAYOUT_TYPE = 2,                 /* gemmltDataType_t */
  GEMMLT_MATRIX_LAYOUT_ORDER = 3,                /* gemmltOrder_t, default COL */
  GEMMLT_MATRIX_LAYOUT_ROWS = 4,                 /* uint64_t */
  GEMMLT_MATRIX_LAYOUT_COLS = 5,                 /* uint64_t */
  GEMMLT_MATRIX_LAYOUT_LD = 6,                   /* int64_t */
  GEMMLT_MATRIX_LAYOUT_BATCH_MODE = 7            /* gemmltBatchMode_t, default STRIDED */
} gemmltMatrixLayoutAttribute_t;

/* A pointer attribute is a device address, passed as the address of the pointer. */
typedef GEMMLT_ENUM {
  GEMMLT_MATMUL_DESC_TRANSA = 0,                     /* gemmltOperation_t, default N */
  GEMMLT_MATMUL_DESC_TRANSB = 1,                     /* gemmltOperation_t, default N */
  GEMMLT_MATMUL_DESC_EPILOGUE = 2,                   /* gemmltEpilogue_t */
  GEMMLT_MATMUL_DESC_BIAS_POINTER = 3,               /* one value per row of D; under a gate, two */
  GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE = 4,             /* gemmltDataType_t; docs/api.md has the default */
  GEMMLT_MATMUL_DESC_A_SCALE_POINTER = 5,
  GEMMLT_MATMUL_DESC_B_SCALE_POINTER = 6,
  GEMMLT_MATMUL_DESC_C_SCALE_POINTER = 7,
  GEMMLT_MATMUL_DESC_D_SCALE_POINTER = 8,
  GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER = 9,
  GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER = 10,
  GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD = 11,           /* int64_t, default 0 = packed */
  GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE = 12, /* int64_t, default 0 = packed */
  GEMMLT_MATMUL_DESC_POINTER_MODE = 13,              /* gemmltPointerMode_t, default HOST */
  GEMMLT_MATMUL_DESC_AMAX_D_POINTER = 14,
  GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE = 22,    /* gemmltDataType_t, default the type of D */
  GEMMLT_MATMUL_DESC_A_SCALE_MODE = 31,              /* gemmltMatmulMatrixScale_t */
  GEMMLT_MATMUL_DESC_B_SCALE_MODE = 32,              /* gemmltMatmulMatrixScale_t */
  GEMMLT_MATMUL_DESC_SM_COUNT_TARGET = 33,           /* int32_t compute units to use, default 0 = all */
  GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER = 36,       /* float*: where a gate writes the scales of an FP8 D */
  GEMMLT_MATMUL_DESC_D_OUT_SCALE_MODE = 37,          /* gemmltMatmulMatrixScale_t: VEC128_32F turns them on */
  GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT = 100, /* gemmltDataType_t that A may be rounded to, default unset */
  GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT = 101,
  GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT = 102,    /* float: the clamp's lower limit, default 0 */
  GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT = 103,    /* float: its upper limit, default 0; or CLAMPED_SWIGLU's, where 0 is 7 */
  GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT = 105, /* gemmltUniformity_t, default OFF */
  GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT = 107,      /* gemmltInt4Encoding_t, default SIGNED */
  GEMMLT_MATMUL_DESC_FAST_ACCUM = 2000,              /* int8_t; if not 0, FP8 sums may keep fewer bits than f32 */
  /* int64_t, default 0. With 1 and POINTER_MODE_DEVICE, each matrix of a batch has its own value, one after another. */
  GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE = 2001,
  GEMMLT_MATMUL_DESC_BETA_BATCH_STRIDE = 2002,
  /* int64_t scales, for VEC128_32F and BLK128x128_32F: from a line, or 128 lines, to the next, and from 128 of K to
   * the next. Set one, and the other is 1. With neither, the default, they lie as cuBLASLt has them. */
  GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE = 2003,
  GEMMLT_MATMUL_DESC_A_SCALE_BLOCK_STRIDE = 2004,
  GEMMLT_MATMUL_DESC_B_SCALE_LINE_STRIDE = 2005,
  GEMMLT_MATMUL_DESC_B_SCALE_BLOCK_STRIDE = 2006,
  GEMMLT_MATMUL_DESC_GATE_LAYOUT = 2007 /* gemmltGateLayout_t, default HALVES */
} gemmltMatmulDescAttributes_t;

typedef GEMMLT_ENUM {
  GEMMLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE = 0,   /* gemmltDataType_t */
  GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE = 1, /* gemmltPointerMode_t, default HOST */
  GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA = 2,       /* gemmltOperation_t, default N */
  GEMMLT_MATRIX_TRANSFORM_DESC_TRANSB = 3,       /* gemmltOperation_t, default N */
  /* int32_t, default 0: what is added to each code of R_4I, modulo 16. */
  GEMMLT_MATRIX_TRANSFORM_DESC_CODE_OFFSET = 2000,
  /* const int32_t* in device memory, one for each row of C: the row of op(A) that it is a copy of. An index outside
   * op(A) gives a row of zeros. */
  GEMMLT_MATRIX_TRANSFORM_DESC_ROW_INDICES = 2001
} gemmltMatrixTransformDescAttributes_t;

/* An array has one entry per group, and is passed as the address of the pointer to it. Where an array is null,
 * the default, every group has the value of the layouts or of the matmul descriptor. */
typedef GEMMLT_ENUM {
  GEMMLT_GROUPED_DESC_COUNT = 2000,           /* int32_t */
  GEMMLT_GROUPED_DESC_ARRAY_LOCATION = 2001,  /* gemmltArrayLocation_t, default HOST; also of A, B, C and D */
  GEMMLT_GROUPED_DESC_M_ARRAY = 2002,         /* const int64_t*, like the next six */
  GEMMLT_GROUPED_DESC_N_ARRAY = 2003,
  GEMMLT_GROUPED_DESC_K_ARRAY = 2004,
  GEMMLT_GROUPED_DESC_LDA_ARRAY = 2005,
  GEMMLT_GROUPED_DESC_LDB_ARRAY = 2006,
  GEMMLT_GROUPED_DESC_LDC_ARRAY = 2007,
  GEMMLT_GROUPED_DESC_LDD_ARRAY = 2008,
  GEMMLT_GROUPED_DESC_BIAS_ARRAY = 2009,      /* const void* const*, like the next two */
  GEMMLT_GROUPED_DESC_A_SCALE_ARRAY = 2010,
  GEMMLT_GROUPED_DESC_B_SCALE_ARRAY = 2011,
  /* int32_t, default 16. For arrays on the device: the bytes that a typical group's A and B, their leading dimensions
   * and their rows as stored are multiples of. A group that is less aligned runs more slowly. */
  GEMMLT_GROUPED_DESC_ALIGNMENT = 2012,
  /* int32_t* in device memory. For arrays on the device: a group that breaks a rule is skipped, and this gets 0, or
   * 1 + the number of the first such group, or -1 - the number of one that overlaps, in which case none runs. If it is
   * null, a skipped group's D gets NaN and a later call fails. */
  GEMMLT_GROUPED_DESC_STATUS_POINTER = 2013,
  /* int64_t, default 0. With 1, D_SCALE_POINTER has a value for each group, one after another. */
  GEMMLT_GROUPED_DESC_D_SCALE_STRIDE = 2014,
  /* const int32_t* in device memory, one for each group. Either of these two stands for all the arrays, and is for
   * gemmltGroupedMatmulStacked. Tokens are D's columns, or its rows in ORDER_ROW. */
  GEMMLT_GROUPED_DESC_TOKEN_OFFSETS = 2015, /* where the group's tokens end; they follow those of the one before */
  GEMMLT_GROUPED_DESC_TOKEN_COUNTS = 2016,  /* the tokens at the start of the group's slot */
  /* const int32_t* in device memory, one for each token of D: the input token that it is made from. An index outside
   * the input stands for zeros. */
  GEMMLT_GROUPED_DESC_TOKEN_INDICES = 2017,
  /* int32_t tokens of a typical group, for selection. The default, 0, is an even share of all, or half a slot. */
  GEMMLT_GROUPED_DESC_TYPICAL_TOKENS = 2018
} gemmltGroupedDescAttribute_t;

/* y runs along the height and x along the width. */
typedef GEMMLT_ENUM {
  GEMMLT_CONVOLUTION_DESC_IMAGES = 2000,          /* int64_t, like the next sixteen */
  GEMMLT_CONVOLUTION_DESC_HEIGHT = 2001,
  GEMMLT_CONVOLUTION_DESC_WIDTH = 2002,
  GEMMLT_CONVOLUTION_DESC_CHANNELS = 2003,
  GEMMLT_CONVOLUTION_DESC_FILTERS = 2004,
  GEMMLT_CONVOLUTION_DESC_FILTER_HEIGHT = 2005,
  GEMMLT_CONVOLUTION_DESC_FILTER_WIDTH = 2006,
  GEMMLT_CONVOLUTION_DESC_STRIDE_Y = 2007,        /* default 1, like the next three */
  GEMMLT_CONVOLUTION_DESC_STRIDE_X = 2008,
  GEMMLT_CONVOLUTION_DESC_DILATION_Y = 2009,
  GEMMLT_CONVOLUTION_DESC_DILATION_X = 2010,
  GEMMLT_CONVOLUTION_DESC_PAD_TOP = 2011,         /* default 0, like the next three */
  GEMMLT_CONVOLUTION_DESC_PAD_BOTTOM = 2012,
  GEMMLT_CONVOLUTION_DESC_PAD_LEFT = 2013,
  GEMMLT_CONVOLUTION_DESC_PAD_RIGHT = 2014,
  GEMMLT_CONVOLUTION_DESC_OUTPUT_HEIGHT = 2015,   /* follows from the others, like the next; cannot be set */
  GEMMLT_CONVOLUTION_DESC_OUTPUT_WIDTH = 2016,
  GEMMLT_CONVOLUTION_DESC_DATA_TYPE = 2017,       /* gemmltDataType_t of the input and the filters */
  GEMMLT_CONVOLUTION_DESC_OUTPUT_DATA_TYPE = 2018, /* gemmltDataType_t, default DATA_TYPE; or f32 */
  GEMMLT_CONVOLUTION_DESC_EPILOGUE = 2019,        /* gemmltEpilogue_t, without aux or gradients */
  GEMMLT_CONVOLUTION_DESC_BIAS_POINTER = 2020,    /* one value per filter */
  GEMMLT_CONVOLUTION_DESC_BIAS_DATA_TYPE = 2021,  /* gemmltDataType_t, default the output's; or f32 */
  GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG0 = 2022, /* float: the clamp's lower limit, default 0 */
  GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG1 = 2023, /* float: its upper limit, default 0 */
  GEMMLT_CONVOLUTION_DESC_SM_COUNT_TARGET = 2024  /* int32_t compute units to use, default 0 = all */
} gemmltConvolutionDescAttribute_t;

typedef GEMMLT_ENUM {
  GEMMLT_TRANSFORM3D_DESC_SIDE = 2000,           /* int64_t, from 1 to 32 */
  GEMMLT_TRANSFORM3D_DESC_COUNT = 2001,          /* int64_t tensors */
  GEMMLT_TRANSFORM3D_DESC_INPUT_STRIDE = 2002,   /* int64_t elements from one tensor to the next, default 0 = packed */
  GEMMLT_TRANSFORM3D_DESC_OUTPUT_STRIDE = 2003,
  GEMMLT_TRANSFORM3D_DESC_DATA_TYPE = 2004,      /* gemmltDataType_t; only f64 is supported */
  GEMMLT_TRANSFORM3D_DESC_SM_COUNT_TARGET = 2005 /* int32_t compute units to use, default 0 = all */
} gemmltTransform3dDescAttribute_t;

typedef GEMMLT_ENUM {
  GEMMLT_MATMUL_PREF_SEARCH_MODE = 0,         /* uint32_t; stored, without effect */
  GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1, /* uint64_t, default 0 */
  GEMMLT_MATMUL_PREF_SM_COUNT_TARGET = 2      /* int32_t, default 0 = the matmul descriptor's */
} gemmltMatmulPreferenceAttributes_t;

/* All int32_t. Together they fix the order of every sum, and so every bit of the result. */
typedef GEMMLT_ENUM {
  GEMMLT_ALGO_SOLUTION_INDEX = 2000,
  GEMMLT_ALGO_GRID = 2001,   /* workgroups; 0 lets the library choose */
  GEMMLT_ALGO_SPLIT_K = 2002 /* equal parts of K per tile; 0 is stream-K over the grid, or with no grid any split */
} gemmltMatmulAlgoAttribute_t;
/* clang-format on */

typedef struct gemmltHandleOpaque* gemmltHandle_t;
typedef struct gemmltMatrixLayoutOpaque* gemmltMatrixLayout_t;
typedef struct gemmltMatmulDescOpaque* gemmltMatmulDesc_t;
typedef struct gemmltMatmulPreferenceOpaque* gemmltMatmulPreference_t;
typedef struct gemmltMatrixTransformDescOpaque* gemmltMatrixTransformDesc_t;
typedef struct gemmltGroupedDescOpaque* gemmltGroupedDesc_t;
typedef struct gemmltConvolutionDescOpaque* gemmltConvolutionDesc_t;
typedef struct gemmltTransform3dDescOpaque* gemmltTransform3dDesc_t;

/* A plain value that may be copied and outlives its handle. Bytes 0 to 3 are the solution index. On another
 * shape than the one it was planned for, its grid and split are planned afresh. */
typedef struct {
  uint8_t data[16];
  size_t max_workspace_bytes;
} gemmltMatmulAlgo_t;

typedef struct {
  gemmltMatmulAlgo_t algo;
  size_t workspaceSize;
  gemmltStatus_t state;
  float wavesCount;
  int reserved[4];
} gemmltMatmulHeuristicResult_t;

/* Why this thread's latest failed call failed. Valid until its next failure; empty before the first. */
GEMMLT_API const char* gemmltGetLastError(void);
GEMMLT_API const char* gemmltGetStatusName(gemmltStatus_t status);
/* For a wrapper's own failure: logs it, makes "function: sentence" the last error, and returns status. */
GEMMLT_API gemmltStatus_t gemmltSetLastError(gemmltStatus_t status, const char* function,
                                             const char* sentence);

/* A handle is bound to the device that is current at creation, and is safe on any threads and streams. */
GEMMLT_API gemmltStatus_t gemmltCreate(gemmltHandle_t* handle);
GEMMLT_API gemmltStatus_t gemmltCreateOn(gemmltHandle_t* handle, gemmltBackend_t backend);
GEMMLT_API gemmltStatus_t gemmltDestroy(gemmltHandle_t handle);
GEMMLT_API gemmltStatus_t gemmltGetBackend(gemmltHandle_t handle, gemmltBackend_t* backend);
/* A gemmltUniformity_t for every plain and grouped matmul on the handle, default OFF. Of this, the
 * descriptor's and GEMMLT_UNIFORM_SUMMATION_ORDER, the strictest holds. */
GEMMLT_API gemmltStatus_t gemmltSetUniformSummationOrder(gemmltHandle_t handle, int32_t uniformity);
GEMMLT_API gemmltStatus_t gemmltGetUniformSummationOrder(gemmltHandle_t handle, int32_t* uniformity);
/* major * 100000 + minor * 100 + patch */
GEMMLT_API gemmltStatus_t gemmltGetVersion(gemmltHandle_t handle, int* version);
/* Writes at most 64 bytes. */
GEMMLT_API gemmltStatus_t gemmltGetGitRevision(gemmltHandle_t handle, char* revision);
/* The target that gemmltCreate would use now, such as "gfx942". The caller frees it. */
GEMMLT_API gemmltStatus_t gemmltGetArchName(char** name);

/* rows and cols are the shape as stored, before any transpose. */
GEMMLT_API gemmltStatus_t gemmltMatrixLayoutCreate(gemmltMatrixLayout_t* layout, gemmltDataType_t type,
                                                   uint64_t rows, uint64_t cols, int64_t ld);
GEMMLT_API gemmltStatus_t gemmltMatrixLayoutDestroy(gemmltMatrixLayout_t layout);
GEMMLT_API gemmltStatus_t gemmltMatrixLayoutSetAttribute(gemmltMatrixLayout_t layout,
                                                         gemmltMatrixLayoutAttribute_t attribute,
                                                         const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltMatrixLayoutGetAttribute(gemmltMatrixLayout_t layout,
                                                         gemmltMatrixLayoutAttribute_t attribute,
                                                         void* buffer, size_t sizeInBytes,
                                                         size_t* sizeWritten);

/* scaleType is the type of alpha and beta. */
GEMMLT_API gemmltStatus_t gemmltMatmulDescCreate(gemmltMatmulDesc_t* desc, gemmltComputeType_t computeType,
                                                 gemmltDataType_t scaleType);
GEMMLT_API gemmltStatus_t gemmltMatmulDescDestroy(gemmltMatmulDesc_t desc);
GEMMLT_API gemmltStatus_t gemmltMatmulDescSetAttribute(gemmltMatmulDesc_t desc,
                                                       gemmltMatmulDescAttributes_t attribute,
                                                       const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltMatmulDescGetAttribute(gemmltMatmulDesc_t desc,
                                                       gemmltMatmulDescAttributes_t attribute, void* buffer,
                                                       size_t sizeInBytes, size_t* sizeWritten);
/* Gives target all that source holds, its compute and scale types included. */
GEMMLT_API gemmltStatus_t gemmltMatmulDescCopy(gemmltMatmulDesc_t source, gemmltMatmulDesc_t target);
GEMMLT_API gemmltStatus_t gemmltMatmulDescGetTypes(gemmltMatmulDesc_t desc, gemmltComputeType_t* computeType,
                                                   gemmltDataType_t* scaleType);

GEMMLT_API gemmltStatus_t gemmltMatmulPreferenceCreate(gemmltMatmulPreference_t* preference);
GEMMLT_API gemmltStatus_t gemmltMatmulPreferenceDestroy(gemmltMatmulPreference_t preference);
GEMMLT_API gemmltStatus_t gemmltMatmulPreferenceSetAttribute(gemmltMatmulPreference_t preference,
                                                             gemmltMatmulPreferenceAttributes_t attribute,
                                                             const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltMatmulPreferenceGetAttribute(gemmltMatmulPreference_t preference,
                                                             gemmltMatmulPreferenceAttributes_t attribute,
                                                             void* buffer, size_t sizeInBytes,
                                                             size_t* sizeWritten);

/* Up to requestedAlgoCount solutions, the fastest expected first. Success means at least one. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetHeuristic(
    gemmltHandle_t handle, gemmltMatmulDesc_t desc, gemmltMatrixLayout_t aLayout,
    gemmltMatrixLayout_t bLayout, gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
    gemmltMatmulPreference_t preference, int requestedAlgoCount, gemmltMatmulHeuristicResult_t results[],
    int* returnAlgoCount);
/* tuned gets 1 if a row of the tuning file is the first of those, given enough workspace, and else 0. */
GEMMLT_API gemmltStatus_t gemmltMatmulIsTuned(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                              gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                              gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                              int* tuned);

/* With a null algo the library chooses. stream is a hipStream_t or a CUstream; the host back end ignores it.
 * With beta 0, C is not read; with alpha 0, A and B are not read. The workspace may hold anything, but calls
 * that can run at the same time need different ones. */
GEMMLT_API gemmltStatus_t gemmltMatmul(gemmltHandle_t handle, gemmltMatmulDesc_t desc, const void* alpha,
                                       const void* a, gemmltMatrixLayout_t aLayout, const void* b,
                                       gemmltMatrixLayout_t bLayout, const void* beta, const void* c,
                                       gemmltMatrixLayout_t cLayout, void* d, gemmltMatrixLayout_t dLayout,
                                       const gemmltMatmulAlgo_t* algo, void* workspace,
                                       size_t workspaceSizeInBytes, void* stream);

/* Every solution for these types and transposes, whatever the sizes and scales, so each needs a check. Writes
 * up to `capacity` of them; algoCount gets how many there are. With a capacity of 0, results may be null. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetAll(gemmltHandle_t handle, gemmltGemmType_t gemmType,
                                                 gemmltOperation_t opA, gemmltOperation_t opB,
                                                 gemmltDataType_t typeA, gemmltDataType_t typeB,
                                                 gemmltDataType_t typeC, gemmltDataType_t typeD,
                                                 gemmltComputeType_t computeType, int capacity,
                                                 gemmltMatmulHeuristicResult_t results[], int* algoCount);
/* The index of the catalog's solution at a position, counted from 0; INVALID_VALUE past the last. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetIndexAt(gemmltHandle_t handle, int position, int* solutionIndex);
/* An algo for a solution index, with the grid and the split left to the library. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoInit(gemmltHandle_t handle, int solutionIndex,
                                               gemmltMatmulAlgo_t* algo);
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoSetAttribute(gemmltMatmulAlgo_t* algo,
                                                       gemmltMatmulAlgoAttribute_t attribute,
                                                       const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetAttribute(const gemmltMatmulAlgo_t* algo,
                                                       gemmltMatmulAlgoAttribute_t attribute, void* buffer,
                                                       size_t sizeInBytes, size_t* sizeWritten);
/* Completes an algo for a problem, within its max_workspace_bytes, and gives the workspace it needs; or
 * NOT_SUPPORTED with the reason. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoCheck(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                                gemmltMatrixLayout_t aLayout, gemmltMatrixLayout_t bLayout,
                                                gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
                                                const gemmltMatmulAlgo_t* algo,
                                                gemmltMatmulHeuristicResult_t* result);
/* The names are valid as long as the handle. */
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetSolutionName(gemmltHandle_t handle,
                                                          const gemmltMatmulAlgo_t* algo, const char** name);
GEMMLT_API gemmltStatus_t gemmltMatmulAlgoGetKernelName(gemmltHandle_t handle, const gemmltMatmulAlgo_t* algo,
                                                        const char** name);

GEMMLT_API gemmltStatus_t gemmltGroupedDescCreate(gemmltGroupedDesc_t* groups, int32_t count);
GEMMLT_API gemmltStatus_t gemmltGroupedDescDestroy(gemmltGroupedDesc_t groups);
GEMMLT_API gemmltStatus_t gemmltGroupedDescSetAttribute(gemmltGroupedDesc_t groups,
                                                        gemmltGroupedDescAttribute_t attribute,
                                                        const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltGroupedDescGetAttribute(gemmltGroupedDesc_t groups,
                                                        gemmltGroupedDescAttribute_t attribute, void* buffer,
                                                        size_t sizeInBytes, size_t* sizeWritten);

/* Like their namesakes for one matmul. With arrays on the device, they plan for groups of the layouts' sizes.
 */
GEMMLT_API gemmltStatus_t gemmltGroupedMatmulAlgoGetHeuristic(
    gemmltHandle_t handle, gemmltGroupedDesc_t groups, gemmltMatmulDesc_t desc, gemmltMatrixLayout_t aLayout,
    gemmltMatrixLayout_t bLayout, gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
    gemmltMatmulPreference_t preference, int requestedAlgoCount, gemmltMatmulHeuristicResult_t results[],
    int* returnAlgoCount);
GEMMLT_API gemmltStatus_t gemmltGroupedMatmulAlgoCheck(
    gemmltHandle_t handle, gemmltGroupedDesc_t groups, gemmltMatmulDesc_t desc, gemmltMatrixLayout_t aLayout,
    gemmltMatrixLayout_t bLayout, gemmltMatrixLayout_t cLayout, gemmltMatrixLayout_t dLayout,
    const gemmltMatmulAlgo_t* algo, gemmltMatmulHeuristicResult_t* result);

/* One matmul per group, in one launch. a, b, c and d hold one device pointer per group. Arrays on the host
 * are read before it returns; arrays on the device are read in stream order, and need a workspace. */
GEMMLT_API gemmltStatus_t gemmltGroupedMatmul(gemmltHandle_t handle, gemmltGroupedDesc_t groups,
                                              gemmltMatmulDesc_t desc, const void* alpha,
                                              const void* const a[], gemmltMatrixLayout_t aLayout,
                                              const void* const b[], gemmltMatrixLayout_t bLayout,
                                              const void* beta, const void* const c[],
                                              gemmltMatrixLayout_t cLayout, void* const d[],
                                              gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo,
                                              void* workspace, size_t workspaceSizeInBytes, void* stream);
/* The same for groups that TOKEN_OFFSETS or TOKEN_COUNTS cut out of whole tensors, which a, b, c and d point
 * to. */
GEMMLT_API gemmltStatus_t gemmltGroupedMatmulStacked(
    gemmltHandle_t handle, gemmltGroupedDesc_t groups, gemmltMatmulDesc_t desc, const void* alpha,
    const void* a, gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout,
    const void* beta, const void* c, gemmltMatrixLayout_t cLayout, void* d, gemmltMatrixLayout_t dLayout,
    const gemmltMatmulAlgo_t* algo, void* workspace, size_t workspaceSizeInBytes, void* stream);

/* scaleType is the type of alpha and beta. */
GEMMLT_API gemmltStatus_t gemmltMatrixTransformDescCreate(gemmltMatrixTransformDesc_t* desc,
                                                          gemmltDataType_t scaleType);
GEMMLT_API gemmltStatus_t gemmltMatrixTransformDescDestroy(gemmltMatrixTransformDesc_t desc);
GEMMLT_API gemmltStatus_t gemmltMatrixTransformDescSetAttribute(
    gemmltMatrixTransformDesc_t desc, gemmltMatrixTransformDescAttributes_t attribute, const void* buffer,
    size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltMatrixTransformDescGetAttribute(
    gemmltMatrixTransformDesc_t desc, gemmltMatrixTransformDescAttributes_t attribute, void* buffer,
    size_t sizeInBytes, size_t* sizeWritten);

/* C = alpha * op(A) + beta * op(B), between any orders. A matrix whose factor is 0 on the host is not read,
 * and it and its layout may be null. With R_4I or ROW_INDICES it only copies: alpha is 1, and beta is 0. */
GEMMLT_API gemmltStatus_t gemmltMatrixTransform(gemmltHandle_t handle, gemmltMatrixTransformDesc_t desc,
                                                const void* alpha, const void* a,
                                                gemmltMatrixLayout_t aLayout, const void* beta, const void* b,
                                                gemmltMatrixLayout_t bLayout, void* c,
                                                gemmltMatrixLayout_t cLayout, void* stream);

/* A forward convolution. Preferences and algos are the matmul's. */
GEMMLT_API gemmltStatus_t gemmltConvolutionDescCreate(gemmltConvolutionDesc_t* desc, gemmltDataType_t type,
                                                      int64_t images, int64_t height, int64_t width,
                                                      int64_t channels, int64_t filters, int64_t filterHeight,
                                                      int64_t filterWidth);
GEMMLT_API gemmltStatus_t gemmltConvolutionDescDestroy(gemmltConvolutionDesc_t desc);
GEMMLT_API gemmltStatus_t gemmltConvolutionDescSetAttribute(gemmltConvolutionDesc_t desc,
                                                            gemmltConvolutionDescAttribute_t attribute,
                                                            const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltConvolutionDescGetAttribute(gemmltConvolutionDesc_t desc,
                                                            gemmltConvolutionDescAttribute_t attribute,
                                                            void* buffer, size_t sizeInBytes,
                                                            size_t* sizeWritten);
GEMMLT_API gemmltStatus_t gemmltConvolutionAlgoGetHeuristic(
    gemmltHandle_t handle, gemmltConvolutionDesc_t desc, gemmltMatmulPreference_t preference,
    int requestedAlgoCount, gemmltMatmulHeuristicResult_t results[], int* returnAlgoCount);
GEMMLT_API gemmltStatus_t gemmltConvolutionAlgoCheck(gemmltHandle_t handle, gemmltConvolutionDesc_t desc,
                                                     const gemmltMatmulAlgo_t* algo,
                                                     gemmltMatmulHeuristicResult_t* result);

/* output = activation(alpha * convolution + beta * residual + bias), with alpha and beta f32 on the host. The
 * input is NHWC, the filters KYXC, and the residual and the output NHWK, which may be one buffer. With beta
 * 0, the residual is not read. */
GEMMLT_API gemmltStatus_t gemmltConvolution(gemmltHandle_t handle, gemmltConvolutionDesc_t desc,
                                            const void* alpha, const void* input, const void* filters,
                                            const void* beta, const void* residual, void* output,
                                            const gemmltMatmulAlgo_t* algo, void* workspace,
                                            size_t workspaceSizeInBytes, void* stream);

/* The 3D transform of `count` tensors of side x side x side. Preferences and algos are the matmul's. */
GEMMLT_API gemmltStatus_t gemmltTransform3dDescCreate(gemmltTransform3dDesc_t* desc, gemmltDataType_t type,
                                                      int64_t side, int64_t count);
GEMMLT_API gemmltStatus_t gemmltTransform3dDescDestroy(gemmltTransform3dDesc_t desc);
GEMMLT_API gemmltStatus_t gemmltTransform3dDescSetAttribute(gemmltTransform3dDesc_t desc,
                                                            gemmltTransform3dDescAttribute_t attribute,
                                                            const void* buffer, size_t sizeInBytes);
GEMMLT_API gemmltStatus_t gemmltTransform3dDescGetAttribute(gemmltTransform3dDesc_t desc,
                                                            gemmltTransform3dDescAttribute_t attribute,
                                                            void* buffer, size_t sizeInBytes,
                                                            size_t* sizeWritten);
GEMMLT_API gemmltStatus_t gemmltTransform3dAlgoGetHeuristic(
    gemmltHandle_t handle, gemmltTransform3dDesc_t desc, gemmltMatmulPreference_t preference,
    int requestedAlgoCount, gemmltMatmulHeuristicResult_t results[], int* returnAlgoCount);
GEMMLT_API gemmltStatus_t gemmltTransform3dAlgoCheck(gemmltHandle_t handle, gemmltTransform3dDesc_t desc,
                                                     const gemmltMatmulAlgo_t* algo,
                                                     gemmltMatmulHeuristicResult_t* result);

/* output[a][b][c] = the sum of input[i][j][k] * matrix[i][a] * matrix[j][b] * matrix[k][c], for each tensor.
 * The last index runs fastest, in the matrix too. */
GEMMLT_API gemmltStatus_t gemmltTransform3d(gemmltHandle_t handle, gemmltTransform3dDesc_t desc,
                                            const void* input, const void* matrix, void* output,
                                            const gemmltMatmulAlgo_t* algo, void* workspace,
                                            size_t workspaceSizeInBytes, void* stream);

#ifdef __cplusplus
}
#endif

#endif
