// The ways to spread one solution over the device, and the workspace and time that each takes.
#pragma once

#include "library/select/select.hpp"

namespace gemmlt {

Partition partitionOf(const CostModel& model, int64_t workers, int32_t splitK);
Partition wholeTiles(const CostModel& model, bool withinCapacity);
// The grid that the TENSILE_STREAMK variables dictate, or nothing if they leave it to the model.
std::optional<Partition> dictatedPartition(const CostModel& model, const SelectionSettings& settings);

// What a plan keeps in the workspace whatever its partition.
struct Kept {
  Repacking repacking;
  bool rowSums;
  WorkspaceLayout layout;
  double extraTime;  // For want of the row sums.
};

Kept keptWithin(const Problem& problem, const Kernel& kernel, Repacking repacking, size_t workspaceLimit);

// Nothing if the partition breaks a rule or outgrows the workspace.
std::optional<Candidate> evaluate(const CostModel& model, const Solution& solution, const Kept& kept,
                                  Partition partition, size_t workspaceLimit);

// The best way to split K that fits the workspace, if there is one: into equal parts, or by stream-K too.
std::optional<Candidate> bestEqualSplit(const CostModel& model, const Solution& solution, const Kept& kept,
                                        size_t workspaceLimit);
std::optional<Candidate> bestSplit(const CostModel& model, const Solution& solution, const Kept& kept,
                                   size_t workspaceLimit);

// Replaces `best` if the candidate is faster.
bool improves(std::optional<Candidate>& best, const std::optional<Candidate>& candidate);

}  // namespace gemmlt
