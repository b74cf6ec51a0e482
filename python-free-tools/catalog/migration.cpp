#include "python-free-tools/catalog/migration.hpp"

namespace gemmlt::catalog {
namespace {

// Drops `unmarked` at any depth, and tells whether a line there is of this family.
bool visitLines(LogicValue& lines, std::string_view family) {
  std::erase_if(lines.children(), [](const LogicValue& child) { return child.key() == "unmarked"; });
  bool found = lines.key() == "family" && lines.isSingle() && equalIgnoringCase(lines.text(), family);
  for (LogicValue& child : lines.children()) found |= visitLines(child, family);
  return found;
}

void fromFormat1(LogicValue& file) {
  LogicValue efficiency = LogicValue::parse("efficiency: {fma: 0.8}", "").at("efficiency");
  LogicValue wide = efficiency.children().front();
  if (const LogicValue* given = file.at("model").find("wide_efficiency")) wide = *given;
  efficiency.children().clear();
  for (const std::string family : {"fma", "mma"}) {
    if (visitLines(file, family)) efficiency.children().push_back(wide.withKey(family));
  }

  LogicValue& model = *std::ranges::find(file.children(), "model", &LogicValue::key);
  std::erase_if(model.children(), [](const LogicValue& entry) { return entry.key() == "wide_efficiency"; });
  for (LogicValue& entry : model.children()) {
    if (entry.key() == "cache_share") entry = entry.withKey("half_miss_size");
    if (entry.key() == "wide_copy_cycles") entry = entry.withKey("async_copy_cycles");
  }
  model.children().push_back(efficiency);
}

}  // namespace

LogicValue inTodaysFormat(LogicValue file) {
  const LogicValue& format = file.at("format");
  if (format.text() == "1") {
    fromFormat1(file);
  } else if (format.text() != "2") {
    format.refuse("format is '{}'; this release reads formats 1 and 2", format.text());
  }
  return file;
}

}  // namespace gemmlt::catalog
