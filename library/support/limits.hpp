// What an input may hold. docs/input-files.md lists these for users.
#pragma once

#include <cstddef>

namespace gemmlt::limits {

inline constexpr size_t kMiB = size_t{1} << 20;

// A fuzzer's inputs are small, and must still get past the limits in milliseconds.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
inline constexpr bool kFuzzing = true;
#else
inline constexpr bool kFuzzing = false;
#endif
inline constexpr size_t kThousand = kFuzzing ? 4 : 1000;

inline constexpr size_t kIndexBytes = 8 * kMiB;
inline constexpr size_t kCodeObjectBytes = 64 * kMiB;

inline constexpr size_t kTuningBytes = 64 * kMiB;
inline constexpr size_t kTuningRows = 1000 * kThousand;
inline constexpr size_t kTuningRowBytes = 4096;

// Of a log or a CSV file.
inline constexpr size_t kLogBytes = 256 * kMiB;
inline constexpr size_t kLogLines = 10'000 * kThousand;
inline constexpr size_t kLineBytes = 8 * kMiB;
inline constexpr size_t kColumns = 1024;
inline constexpr size_t kHeaders = 1024;  // Different ones.
inline constexpr size_t kMeasurements = 4000 * kThousand;

// Of one log, CSV or YAML file.
inline constexpr size_t kProblems = 500 * kThousand;
inline constexpr size_t kGroupsOfAProblem = kFuzzing ? 256 : 1 << 16;

// Of a logic file, or of the bench's YAML with all that it includes.
inline constexpr size_t kYamlBytes = 4 * kMiB;
inline constexpr size_t kYamlIncludes = 64;
inline constexpr size_t kYamlLevels = 32;
inline constexpr size_t kYamlValueBytes = 1024;
// With aliases, ranges and inherited keys expanded.
inline constexpr size_t kYamlValues = 500 * kThousand;
inline constexpr size_t kYamlExpandedBytes = 32 * kMiB;
// Of one list or map in a logic file, apart from the tile lines.
inline constexpr size_t kLogicItems = 256;

}  // namespace gemmlt::limits
