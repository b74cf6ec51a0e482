// The options of --function matmul, which includes grouped matmuls.
#pragma once

#include "clients/workloads/field_reader.hpp"
#include "clients/workloads/record.hpp"
#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

void readMatmul(FieldReader& fields, Request& request);
// 0 unless it is grouped.
size_t groupCountOf(const Fields& fields);

// Sets the request's matmul, and its label, flops and bytes to match.
void setMatmul(Request& request, MatmulCase matmul);

// hipblaslt-bench's columns, and one for each further feature that is in use.
void describeMatmul(const Request& request, Record& record);

// Counts with this mean, spread as tokens are over experts: a few have several times the mean, and about a
// tenth have none.
std::vector<int64_t> unevenCounts(int64_t groups, int64_t mean, uint64_t seed);

}  // namespace gemmlt::clients
