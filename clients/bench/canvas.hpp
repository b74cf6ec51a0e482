// What the charts are drawn with.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace gemmlt::clients {

// Okabe and Ito's, which colour-blind readers can tell apart, and a grey for their yellow.
inline constexpr std::array<std::string_view, 8> kColours{"#0072B2", "#E69F00", "#009E73", "#CC79A7",
                                                          "#D55E00", "#56B4E9", "#000000", "#999999"};
inline constexpr std::string_view kGridColour = "#DDDDDD";
inline constexpr std::string_view kAxisColour = "#444444";

struct Point {
  double x;
  double y;
};

struct Stroke {
  std::string_view colour;
  double width = 1;
  std::string_view dashes = "none";
};

// An SVG document.
class Canvas {
 public:
  static constexpr double kWidth = 860;
  static constexpr double kRight = kWidth - 50;
  static constexpr double kMargin = 20;

  Canvas(const std::string& title, const std::string& subtitle);

  void text(Point at, const std::string& words, std::string_view anchor = "start",
            std::string_view style = "");
  void line(const std::vector<Point>& points, const Stroke& stroke);
  void dot(Point at, std::string_view colour);
  // Adds to the legend under the heading.
  void key(const std::string& name, const Stroke& stroke);
  double belowLegend() const { return nextKey_.y + 22; }

  std::string document(double height) const;

 private:
  std::string body_;
  Point nextKey_{kMargin, 62};
};

// Maps values to positions, over a range widened to round numbers.
class Axis {
 public:
  static Axis linear(double least, double most, double from, double to);
  // Its ticks are powers of the base. The values are positive.
  static Axis logarithmic(double base, double least, double most, double from, double to);

  const std::vector<double>& ticks() const { return ticks_; }
  double operator()(double value) const;

 private:
  std::vector<double> ticks_;
  bool logarithmic_ = false;
  double from_ = 0;
  double to_ = 0;
};

}  // namespace gemmlt::clients
