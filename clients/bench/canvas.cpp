#include "clients/bench/canvas.hpp"

#include <fmt/format.h>

#include <cmath>

#include "library/support/text.hpp"

namespace gemmlt::clients {
namespace {

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : printable(text)) {
    result += letter == '&' || letter == '<' || letter == '>' ? fmt::format("&#{};", int{letter})
                                                              : std::string(1, letter);
  }
  return result;
}

}  // namespace

Canvas::Canvas(const std::string& title, const std::string& subtitle) {
  text({kMargin, 26}, title, "start", "font-size='16' font-weight='bold'");
  text({kMargin, 45}, subtitle);
}

void Canvas::text(Point at, const std::string& words, std::string_view anchor, std::string_view style) {
  body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", at.x, at.y, anchor,
                       style, escaped(words));
}

void Canvas::line(const std::vector<Point>& points, const Stroke& stroke) {
  body_ += "<polyline points='";
  for (const Point& point : points) body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += fmt::format("' fill='none' stroke='{}' stroke-width='{}' stroke-dasharray='{}'/>\n", stroke.colour,
                       stroke.width, stroke.dashes);
}

void Canvas::dot(Point at, std::string_view colour) {
  body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", at.x, at.y, colour);
}

void Canvas::key(const std::string& name, const Stroke& stroke) {
  constexpr double kLetterWidth = 7;
  const double width = 50 + kLetterWidth * static_cast<double>(name.size());
  if (nextKey_.x + width > kWidth) nextKey_ = {kMargin, nextKey_.y + 18};
  line({nextKey_, {nextKey_.x + 24, nextKey_.y}}, stroke);
  text({nextKey_.x + 30, nextKey_.y + 4}, name);
  nextKey_.x += width;
}

std::string Canvas::document(double height) const {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222222'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
      kWidth, std::ceil(height), body_);
}

Axis Axis::linear(double least, double most, double from, double to) {
  const double rough = (most > least ? most - least : 1) / 8;
  double step = std::pow(10, std::floor(std::log10(rough)));
  step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
  Axis axis;
  axis.from_ = from;
  axis.to_ = to;
  for (auto index = std::llround(std::floor(least / step));
       axis.ticks_.size() < 2 || axis.ticks_.back() < most; ++index)
    axis.ticks_.push_back(static_cast<double>(index) * step);
  return axis;
}

Axis Axis::logarithmic(double base, double least, double most, double from, double to) {
  Axis axis;
  axis.logarithmic_ = true;
  axis.from_ = from;
  axis.to_ = to;
  axis.ticks_ = {std::pow(base, std::floor(std::log2(least) / std::log2(base)))};
  while (axis.ticks_.size() < 2 || axis.ticks_.back() < most)
    axis.ticks_.push_back(axis.ticks_.back() * base);
  return axis;
}

double Axis::operator()(double value) const {
  const auto scaled = [&](double x) { return logarithmic_ ? std::log(x) : x; };
  const double low = scaled(ticks_.front());
  return from_ + (to_ - from_) * (scaled(value) - low) / (scaled(ticks_.back()) - low);
}

}  // namespace gemmlt::clients
