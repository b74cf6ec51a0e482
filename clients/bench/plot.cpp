#include "clients/bench/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "clients/bench/canvas.hpp"

namespace gemmlt::clients {
namespace {

using Row = Results::Row;

struct Size {
  std::string_view name;
  int64_t Problem::* value;
};

// Problems that differ in one size alone.
struct Curve {
  std::string name;
  std::map<int64_t, const Row*> rows;  // By that size.
};

struct Sweep {
  Size size;
  std::vector<Curve> curves;
};

Sweep sweepAlong(const Size& size, const std::vector<Row>& rows) {
  Sweep sweep{size, {}};
  for (const Row& row : rows) {
    if (row.request->flops == 0) continue;
    // The label gets the size's name in place of its value.
    Problem problem = row.request->matmul.problem;
    const int64_t value = std::exchange(problem.*size.value, -1);
    std::string name = labelOf(problem);
    name.replace(name.find("-1"), 2, size.value == &Problem::batch ? "" : size.name);
    // A label leaves out leading dimensions and the like, so two layers may have the same.
    auto curve = std::ranges::find_if(
        sweep.curves, [&](const Curve& other) { return other.name == name && !other.rows.contains(value); });
    if (curve == sweep.curves.end()) curve = sweep.curves.insert(curve, {name, {}});
    curve->rows.emplace(value, &row);
    if (sweep.curves.size() > kColours.size()) break;
  }
  return sweep;
}

// The one with the fewest curves, of those that are worth drawing as lines.
std::optional<Sweep> sweepOf(const std::vector<Row>& rows) {
  if (!std::ranges::all_of(rows, [](const Row& row) { return row.request->isMatmul(); })) return std::nullopt;
  std::optional<Sweep> best;
  for (const Size& size : {Size{"n", &Problem::n}, Size{"m", &Problem::m}, Size{"k", &Problem::k},
                           Size{"batch", &Problem::batch}}) {
    Sweep sweep = sweepAlong(size, rows);
    const bool lines =
        std::ranges::any_of(sweep.curves, [](const Curve& curve) { return curve.rows.size() > 2; });
    if (lines && sweep.curves.size() < (best ? best->curves.size() : kColours.size() + 1))
      best = std::move(sweep);
  }
  return best;
}

// A rate, and the problems that it is drawn for.
struct Panel {
  std::string name;
  double (*rate)(const Request& request, double microseconds);
  bool (*shows)(const Row& row);
};

class LineChart {
 public:
  LineChart(const Results& results, Sweep sweep)
      : results_(results),
        sweep_(std::move(sweep)),
        canvas_(results.title, fmt::format("Speed as {} grows", sweep_.size.name)) {
    for (const Curve& curve : sweep_.curves) {
      least_ = std::min(least_, static_cast<double>(curve.rows.begin()->first));
      most_ = std::max(most_, static_cast<double>(curve.rows.rbegin()->first));
    }
  }

  std::string draw() {
    const size_t series = results_.series.size();
    for (size_t curve = 0; curve < sweep_.curves.size(); ++curve) {
      const auto& [name, rows] = sweep_.curves[curve];
      const bool shared = std::ranges::count(sweep_.curves, name, &Curve::name) > 1;
      canvas_.key(shared ? fmt::format("{} ({})", name, rows.begin()->second->request->origin) : name,
                  strokeOf(curve, 0));
    }
    for (size_t index = 0; series > 1 && index < series; ++index)
      canvas_.key(results_.series[index], strokeOf(0, index));
    if (anyRow([](const Row& row) { return row.roofline.microseconds() > 0; }))
      canvas_.key("roofline", roofOf(0));
    top_ = canvas_.belowLegend();
    // The first has every problem, so that it shows where the bound changes.
    if (anyRow([](const Row& row) { return !row.roofline.boundByMemory(); })) {
      drawPanel({"TFLOP/s", [](const Request& request, double time) { return request.flops / time / 1e6; },
                 [](const Row&) { return true; }});
    }
    const auto boundByMemory = [](const Row& row) { return row.roofline.boundByMemory(); };
    if (anyRow(boundByMemory)) {
      drawPanel({"GB/s, where memory is the bound",
                 [](const Request& request, double time) { return request.bytes / time / 1e3; },
                 boundByMemory});
    }
    return canvas_.document(top_);
  }

 private:
  static constexpr double kLeft = 64;
  static constexpr double kHeight = 280;

  bool anyRow(bool (*holds)(const Row&)) const {
    return std::ranges::any_of(results_.rows,
                               [&](const Row& row) { return row.request->flops > 0 && holds(row); });
  }
  bool isLogarithmic() const { return most_ >= 16 * least_; }

  // Colours tell the curves apart, or the series if there is one curve.
  Stroke strokeOf(size_t curve, size_t series) const {
    constexpr std::array<std::string_view, 4> kDashes{"none", "8 3", "3 3", "8 3 2 3"};
    return sweep_.curves.size() == 1 ? Stroke{kColours.at(series), 2}
                                     : Stroke{kColours.at(curve), 2, kDashes.at(series)};
  }
  Stroke roofOf(size_t curve) const {
    return {sweep_.curves.size() == 1 ? kAxisColour : kColours.at(curve), 1, "1 3"};
  }

  // The series after the last is the roofline.
  std::vector<Point> valuesOf(const Panel& panel, const Curve& curve, size_t series) const {
    std::vector<Point> values;
    for (const auto& [size, row] : curve.rows) {
      const double time =
          series < row->microseconds.size() ? row->microseconds[series] : row->roofline.microseconds();
      if (time > 0 && panel.shows(*row))
        values.push_back({static_cast<double>(size), panel.rate(*row->request, time)});
    }
    return values;
  }

  Axis rateAxis(const Panel& panel, double bottom, double top) const {
    double slowest = HUGE_VAL;
    double fastest = 0;
    for (const Curve& curve : sweep_.curves) {
      for (size_t series = 0; series <= results_.series.size(); ++series) {
        for (const Point& value : valuesOf(panel, curve, series)) {
          slowest = std::min(slowest, value.y);
          fastest = std::max(fastest, value.y);
        }
      }
    }
    return isLogarithmic() && fastest > 30 * slowest ? Axis::logarithmic(10, slowest, fastest, bottom, top)
                                                     : Axis::linear(0, fastest, bottom, top);
  }

  void drawPanel(const Panel& panel) {
    const double bottom = top_ + 20 + kHeight;
    const Axis x = isLogarithmic() ? Axis::logarithmic(2, least_, most_, kLeft, Canvas::kRight)
                                   : Axis::linear(least_, most_, kLeft, Canvas::kRight);
    const Axis y = rateAxis(panel, bottom, bottom - kHeight);
    canvas_.text({Canvas::kMargin, top_ + 6}, panel.name, "start", "font-weight='bold'");
    for (const double tick : y.ticks()) {
      canvas_.line({{kLeft, y(tick)}, {Canvas::kRight, y(tick)}},
                   {tick == y.ticks().front() ? kAxisColour : kGridColour});
      canvas_.text({kLeft - 8, y(tick) + 4}, fmt::format("{:g}", tick), "end");
    }
    for (const double tick : x.ticks())
      canvas_.text({x(tick), bottom + 18}, fmt::format("{:g}", tick), "middle");
    canvas_.text({(kLeft + Canvas::kRight) / 2, bottom + 38}, std::string(sweep_.size.name), "middle");
    // The first series goes on top.
    const size_t roof = results_.series.size();
    for (size_t series = roof + 1; series-- > 0;) {
      for (size_t curve = 0; curve < sweep_.curves.size(); ++curve) {
        std::vector<Point> points = valuesOf(panel, sweep_.curves[curve], series);
        for (Point& point : points) point = {x(point.x), y(point.y)};
        canvas_.line(points, series == roof ? roofOf(curve) : strokeOf(curve, series));
        for (size_t index = 0; series != roof && index < points.size(); ++index)
          canvas_.dot(points[index], strokeOf(curve, series).colour);
      }
    }
    top_ = bottom + 52;
  }

  const Results& results_;
  Sweep sweep_;
  Canvas canvas_;
  double least_ = HUGE_VAL;
  double most_ = 0;
  double top_ = 0;
};

// What a bar's length is, and what is written beside it.
struct Bars {
  std::string subtitle;
  double (*length)(const Row& row, size_t series);
  std::string (*caption)(const Row& row);
};

Bars barsOf(const Results& results) {
  if (results.series.size() > 1) {
    return {fmt::format("Time over that of {0}: right of 1, {0} is faster", results.series.front()),
            [](const Row& row, size_t series) { return row.ratio(series); },
            [](const Row& row) { return fmt::format("{:#.3g}", row.ratio(1)); }};
  }
  if (std::ranges::all_of(results.rows, [](const Row& row) { return row.roofline.microseconds() == 0; })) {
    return {"TFLOP/s", [](const Row& row, size_t) { return row.teraflops(); },
            [](const Row& row) { return fmt::format("{:#.3g}", row.teraflops()); }};
  }
  return {"Percent of the roofline; beside it, the speed by what bounds the problem",
          [](const Row& row, size_t) { return 100 * row.roofline.microseconds() / row.microseconds.front(); },
          [](const Row& row) { return row.speed(); }};
}

std::string plotBars(const Results& results) {
  constexpr double kLeft = 290;
  constexpr double kBar = 7;
  constexpr double kGroupHeight = 26;
  constexpr double kLongestRatio = 2;  // Longer bars are cut, so that one outlier does not flatten the rest.
  const Bars bars = barsOf(results);
  const size_t first = results.series.size() > 1 ? 1 : 0;
  const double origin = first;
  double least = origin;
  double most = origin;
  for (const Row& row : results.rows) {
    for (size_t series = first; series < results.series.size(); ++series) {
      least = std::min(least, bars.length(row, series));
      most = std::max(most, bars.length(row, series));
    }
  }
  if (first == 1) most = std::min(most, kLongestRatio);
  const Axis x = Axis::linear(least, most, kLeft, Canvas::kRight - 70);
  Canvas canvas(results.title, bars.subtitle);
  for (size_t series = first; series < results.series.size(); ++series)
    canvas.key(results.series[series], {kColours.at(series - first), kBar});
  const auto groups = results.groups();
  const double rowHeight = std::max(16.0, kBar * (results.series.size() - first) + 5);
  const double start = canvas.belowLegend() + 8;
  const double bottom = start + 4 + groups.size() * kGroupHeight + results.rows.size() * rowHeight;
  for (const double tick : x.ticks()) {
    canvas.line({{x(tick), start}, {x(tick), bottom}}, {kGridColour});
    for (const double level : {start - 6, bottom + 16})
      canvas.text({x(tick), level}, fmt::format("{:g}", tick), "middle");
  }
  double top = start;
  for (const auto& [name, rows] : groups) {
    top += kGroupHeight;
    canvas.text({Canvas::kMargin, top - 6}, name, "start", "font-weight='bold'");
    for (const Row& row : rows) {
      canvas.text({kLeft - 10, top + rowHeight / 2 + 2}, row.request->label, "end");
      canvas.text({Canvas::kWidth - Canvas::kMargin, top + rowHeight / 2 + 2}, bars.caption(row), "end");
      for (size_t series = first; series < results.series.size(); ++series) {
        const double level = top + kBar * (series - first + 0.5);
        canvas.line({{x(origin), level}, {x(std::min(bars.length(row, series), most)), level}},
                    {kColours.at(series - first), kBar});
      }
      top += rowHeight;
    }
  }
  canvas.line({{x(origin), start}, {x(origin), bottom}}, {kAxisColour});
  return canvas.document(bottom + 30);
}

}  // namespace

std::string Results::Row::speed() const {
  return roofline.boundByMemory() ? fmt::format("{:.4g} GB/s", request->bytes / microseconds.front() / 1e3)
                                  : fmt::format("{:.4g} TFLOP/s", teraflops());
}

std::vector<Results::Group> Results::groups() const {
  std::vector<Group> groups;
  std::map<std::string_view, size_t> positions;
  for (const Row& row : rows) {
    const auto [found, isNew] = positions.emplace(row.request->group, groups.size());
    if (isNew) groups.push_back({row.request->group, {}});
    groups[found->second].rows.push_back(row);
  }
  return groups;
}

std::string plot(const Results& results) {
  std::optional<Sweep> sweep = sweepOf(results.rows);
  return sweep ? LineChart(results, std::move(*sweep)).draw() : plotBars(results);
}

}  // namespace gemmlt::clients
