#include "clients/bench/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "clients/workloads/text.hpp"

namespace gemmlt::clients {
namespace {

// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array<std::string_view, 4> kColours{"#0072B2", "#E69F00", "#009E73", "#CC79A7"};
constexpr double kWidth = 860;
constexpr double kRight = kWidth - 50;
constexpr double kTop = 84;
constexpr double kMargin = 20;
constexpr std::string_view kGridColour = "#DDDDDD";
constexpr std::string_view kAxisColour = "#444444";

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : printable(text)) {
    result += letter == '&' || letter == '<' || letter == '>' ? fmt::format("&#{};", int{letter})
                                                              : std::string(1, letter);
  }
  return result;
}

class Canvas {
 public:
  void text(double x, double y, const std::string& words, std::string_view anchor = "start",
            std::string_view style = "") {
    body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", x, y, anchor, style,
                         escaped(words));
  }
  void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1) {
    body_ += fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='{}' stroke-width='{}'/>\n", x1, y1,
                         x2, y2, colour, width);
  }
  void dot(double x, double y, std::string_view colour) {
    body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x, y, colour);
  }

  void heading(const Results& results, const std::string& subtitle, size_t firstSeries) {
    text(kMargin, 26, results.title, "start", "font-size='16' font-weight='bold'");
    text(kMargin, 45, subtitle);
    for (size_t series = firstSeries; series < results.series.size(); ++series) {
      const double x = kMargin + 130.0 * (series - firstSeries);
      line(x, 62, x + 16, 62, kColours.at(series - firstSeries), 8);
      text(x + 22, 66, results.series[series]);
    }
  }

  std::string document(double height) const {
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='12' fill='#222222'>\n"
        "<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
        kWidth, std::ceil(height), body_);
  }

 private:
  std::string body_;
};

// Maps values to positions, over a range widened to round numbers.
struct Axis {
  Axis(double least, double most, double start, double end) : from(start), to(end) {
    const double rough = (most > least ? most - least : 1) / 8;
    step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
    low = std::floor(least / step) * step;
    steps = std::max(1, static_cast<int>(std::ceil((most - low) / step)));
  }
  double tick(int index) const { return low + index * step; }
  double operator()(double value) const { return from + (to - from) * (value - low) / (steps * step); }

  double from, to, step, low;
  int steps;
};

struct Size {
  std::string_view name;
  int64_t Problem::* value;
};

std::optional<Size> sweptSize(const std::vector<Results::Row>& rows) {
  constexpr std::array kSizes{Size{"m", &Problem::m}, Size{"n", &Problem::n}, Size{"k", &Problem::k},
                              Size{"batch", &Problem::batch}};
  const Problem& first = rows.front().request->matmul.problem;
  if (first.operation != Operation::matmul) return std::nullopt;
  for (const Size& size : kSizes) {
    const auto differsInItAlone = [&](const Results::Row& row) {
      Problem problem = row.request->matmul.problem;
      return std::exchange(problem.*size.value, first.*size.value) != first.*size.value &&
             labelOf(problem) == labelOf(first);
    };
    if (rows.size() > 2 && std::all_of(rows.begin() + 1, rows.end(), differsInItAlone)) return size;
  }
  return std::nullopt;
}

std::string plotLines(const Results& results, Size size) {
  constexpr double kLeft = 64;
  constexpr double kBottom = 420;
  const auto sizeOf = [&](const Results::Row& row) {
    return static_cast<double>(row.request->matmul.problem.*size.value);
  };
  std::vector<Results::Row> rows = results.rows;
  std::sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) { return sizeOf(a) < sizeOf(b); });
  double fastest = 0;
  for (const Results::Row& row : rows) {
    for (size_t series = 0; series < results.series.size(); ++series)
      fastest = std::max(fastest, row.teraflops(series));
  }
  const Axis x(sizeOf(rows.front()), sizeOf(rows.back()), kLeft, kRight);
  const Axis y(0, fastest, kBottom, kTop);
  Canvas canvas;
  canvas.heading(results, fmt::format("TFLOP/s as {} grows, from {}", size.name, rows.front().request->label),
                 0);
  for (int index = 0; index <= y.steps; ++index) {
    const double level = y(y.tick(index));
    canvas.line(kLeft, level, kRight, level, index == 0 ? kAxisColour : kGridColour);
    canvas.text(kLeft - 8, level + 4, fmt::format("{:g}", y.tick(index)), "end");
  }
  for (int index = 0; index <= x.steps; ++index) {
    canvas.text(x(x.tick(index)), kBottom + 18, fmt::format("{:g}", x.tick(index)), "middle");
  }
  canvas.text((kLeft + kRight) / 2, kBottom + 38, std::string(size.name), "middle");
  // The first series goes on top.
  for (size_t series = results.series.size(); series-- > 0;) {
    const Results::Row* before = &rows.front();
    for (const Results::Row& row : rows) {
      canvas.line(x(sizeOf(*before)), y(before->teraflops(series)), x(sizeOf(row)), y(row.teraflops(series)),
                  kColours.at(series), 2);
      canvas.dot(x(sizeOf(row)), y(row.teraflops(series)), kColours.at(series));
      before = &row;
    }
  }
  return canvas.document(kBottom + 52);
}

std::string plotBars(const Results& results) {
  constexpr double kLeft = 290;
  constexpr double kBar = 7;
  constexpr double kGroupHeight = 26;
  constexpr double kLongestRatio = 2;  // Longer bars are cut, so that one outlier does not flatten the rest.
  const size_t first = results.series.size() > 1 ? 1 : 0;
  const double origin = first;
  const auto valueOf = [&](const Results::Row& row, size_t series) {
    return first == 1 ? row.ratio(series) : row.teraflops(series);
  };
  double least = origin;
  double most = origin;
  for (const Results::Row& row : results.rows) {
    for (size_t series = first; series < results.series.size(); ++series) {
      least = std::min(least, valueOf(row, series));
      most = std::max(most, valueOf(row, series));
    }
  }
  if (first == 1) most = std::min(most, kLongestRatio);
  const Axis x(least, most, kLeft, kRight - 20);
  const auto groups = results.groups();
  const double rowHeight = std::max(16.0, kBar * (results.series.size() - first) + 5);
  const double bottom = kTop + 12 + groups.size() * kGroupHeight + results.rows.size() * rowHeight;
  Canvas canvas;
  canvas.heading(
      results,
      first == 0 ? "TFLOP/s"
                 : fmt::format("Time over that of {0}: right of 1, {0} is faster", results.series.front()),
      first);
  for (int index = 0; index <= x.steps; ++index) {
    const double place = x(x.tick(index));
    canvas.line(place, kTop + 8, place, bottom, kGridColour);
    for (const double level : {kTop + 2, bottom + 16})
      canvas.text(place, level, fmt::format("{:g}", x.tick(index)), "middle");
  }
  double top = kTop + 8;
  for (const auto& [name, rows] : groups) {
    top += kGroupHeight;
    canvas.text(kMargin, top - 6, name, "start", "font-weight='bold'");
    for (const Results::Row& row : rows) {
      canvas.text(kLeft - 10, top + rowHeight / 2 + 2, row.request->label, "end");
      canvas.text(kWidth - kMargin, top + rowHeight / 2 + 2, fmt::format("{:#.3g}", valueOf(row, first)),
                  "end");
      for (size_t series = first; series < results.series.size(); ++series) {
        const double level = top + kBar * (series - first + 0.5);
        canvas.line(x(origin), level, x(std::min(valueOf(row, series), most)), level,
                    kColours.at(series - first), kBar);
      }
      top += rowHeight;
    }
  }
  canvas.line(x(origin), kTop + 8, x(origin), bottom, kAxisColour);
  return canvas.document(bottom + 30);
}

}  // namespace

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
  const std::optional<Size> size = sweptSize(results.rows);
  return size ? plotLines(results, *size) : plotBars(results);
}

}  // namespace gemmlt::clients
