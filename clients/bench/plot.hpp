#pragma once

#include <string>
#include <vector>

#include "clients/bench/card.hpp"
#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

struct Results {
  struct Row {
    const Request* request;
    std::vector<double> microseconds;  // By series.
    Roofline roofline{};

    // Above 1 where the first series is the faster.
    double ratio(size_t series) const { return microseconds[series] / microseconds.front(); }
    // These two are of the first series. The speed is in the unit of what bounds it.
    double teraflops() const { return request->flops / microseconds.front() / 1e6; }
    std::string speed() const;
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

// An SVG chart: a line for each layer if the problems sweep one size of up to eight layers; otherwise a bar
// for each problem. There is at least one row.
std::string plot(const Results& results);

}  // namespace gemmlt::clients
