// For results that are not the reference's, which a test must judge itself.
#pragma once

#include <gtest/gtest.h>

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

// Runs the trial on its solution, and calls check(value, row, column) for each element of that output, until
// an assertion fails.
template <class Check>
void inspect(const Trial& trial, Part part, const Check& check) {
  SCOPED_TRACE(trial.solution->name);
  Lane lane;
  TrialMemory memory(trial, lane);
  const clients::Descriptors descriptors(trial, memory.addresses(), trial.workspaceLimit);
  const auto [grid, splitK] = trial.partition;
  const auto offer = descriptors.forced(handle(), static_cast<int32_t>(trial.solution->index), grid, splitK);
  clients::check(
      descriptors.matmul(handle(), memory.prepare(offer.workspaceSize), &offer.algo, lane.queue.stream()));
  const clients::Storage storage = trial.matmuls().front().storage(part);
  ASSERT_GT(storage.elements(), 0);
  std::vector<std::byte> bytes(storage.bytes());
  lane.queue.download(bytes, memory.addresses()[part]);
  for (int64_t column = 0; column < storage.columns; ++column) {
    for (int64_t row = 0; row < storage.rows; ++row) {
      const double value = clients::loadElement(bytes.data(), storage.type, storage.offset(row, column, 0));
      ASSERT_NO_FATAL_FAILURE(check(value, row, column));
    }
  }
}

}  // namespace gemmlt::test
