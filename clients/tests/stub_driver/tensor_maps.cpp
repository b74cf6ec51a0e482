// The driver's calls that encode tensor maps, for tensors that are not interleaved and whose elements are
// whole bytes.
#include <cstring>

#include "clients/tests/stub_driver/driver.hpp"

using namespace gemmlt::stub;

namespace {

uint32_t bytesOf(CUtensorMapDataType type) {
  switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8: return 1;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return 2;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64: return 8;
    default:
      require(type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ, "Hopper has no element type {}",
              static_cast<int>(type));
      return 4;
  }
}

// What both kinds of map have.
struct Tensor {
  CUtensorMap* map;
  CUtensorMapDataType type;
  uint32_t rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strideBytes;
  const cuuint32_t* elementSteps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;

  void encode(const Driver& driver, uint32_t leastRank, uint32_t boxWidth) const {
    const auto first = reinterpret_cast<CUdeviceptr>(address);
    require(reinterpret_cast<uintptr_t>(map) % 64 == 0, "a tensor map must be aligned to 64 bytes");
    require(rank >= leastRank && rank <= 5, "a tensor's rank is {}", rank);
    require(first % 16 == 0, "a tensor is at {:#x}, but must be aligned to 16 bytes", first);
    require(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            "the stub lacks interleaved tensors and the fill with NaN");
    require(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B,
            "Hopper has no such promotion or swizzle");
    const uint32_t rowBytes = boxWidth * bytesOf(type);
    require(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || rowBytes <= 16U << swizzle,
            "a box's row of {} bytes is wider than its swizzle", rowBytes);

    uint64_t extent = sizes[0] * bytesOf(type);
    for (uint32_t i = 0; i < rank; ++i) {
      require(sizes[i] >= 1 && sizes[i] <= uint64_t{1} << 32, "a tensor's size {} is {}", i, sizes[i]);
      require(elementSteps[i] >= 1 && elementSteps[i] <= 8, "a tensor's element stride {} is {}", i,
              elementSteps[i]);
      if (i == 0) continue;
      const uint64_t stride = strideBytes[i - 1];
      require(stride % 16 == 0 && stride < uint64_t{1} << 40, "a tensor's stride {} is {} bytes", i, stride);
      extent += (sizes[i] - 1) * stride;
    }
    // The driver does not check this, but TMA may touch any element of the tensor.
    driver.requireAllocated("a tensor", first, extent);
    std::memset(map, 0, sizeof(*map));
  }
};

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* strideBytes, const cuuint32_t* box,
                                const cuuint32_t* elementSteps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    Tensor{map, type, rank, address, sizes, strideBytes, elementSteps, interleave, swizzle, promotion, fill}
        .encode(driver, 1, box[0]);
    for (uint32_t i = 0; i < rank; ++i)
      require(box[i] >= 1 && box[i] <= 256, "a box's side {} is {}", i, box[i]);
    require(box[0] * bytesOf(type) % 16 == 0,
            "a box's row has {} elements, which are no multiple of 16 bytes", box[0]);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* strideBytes,
                                 const int* lowerCorner, const int* upperCorner, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* elementSteps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    Tensor{map, type, rank, address, sizes, strideBytes, elementSteps, interleave, swizzle, promotion, fill}
        .encode(driver, 3, channels);
    require(channels <= 256 && pixels <= 1024, "a box has {} channels of {} pixels", channels, pixels);
    const int reach = rank == 3 ? 32768 : rank == 4 ? 128 : 16;
    for (uint32_t i = 0; i + 2 < rank; ++i) {
      for (const int corner : {lowerCorner[i], upperCorner[i]})
        require(corner >= -reach && corner < reach, "a corner of the pixels' box is {}", corner);
      require(static_cast<int64_t>(sizes[i + 1]) + upperCorner[i] > lowerCorner[i],
              "the pixels' box is empty");
    }
  });
}
