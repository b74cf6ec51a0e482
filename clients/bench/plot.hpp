#pragma once

#include <string>
#include <vector>

#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

struct Results {
  struct Row {
    const Request* request;
    std::vector<double> microseconds;  // By series.

    // Above 1 where the first series is the faster.
    double ratio(size_t series) const { return microseconds[series] / microseconds.front(); }
    double teraflops(size_t series) const { return request->flops / microseconds[series] / 1e6; }
  };
  struct Group {
    std::string name;
    std::vector<Row> rows;
  };

  std::string title;
  std::vector<std::string> series;  // The others are compared with the first.
  std::vector<Row> rows;

  // In order of appearance.
  std::vector<Group> groups() const;
};

// An SVG chart: lines of speed if the problems differ in one size only; otherwise a bar for each, of its
// ratios, or of its speed if there is one series. There is at least one row.
std::string plot(const Results& results);

}  // namespace gemmlt::clients
