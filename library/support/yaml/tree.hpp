// A YAML document as the tools read it. The limits are applied while it is parsed, before any alias is
// expanded, so whoever walks it needs no guard.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

namespace gemmlt {

struct YamlNode {
  enum class Kind : uint8_t { null, scalar, list, map };
  struct Entry {
    const YamlNode* key;  // Neither a list nor a map. A list has no keys.
    const YamlNode* value;
  };

  Kind kind = Kind::null;
  int line = 1;
  std::string text;
  std::vector<Entry> entries;  // An alias is the node that it names.
  bool anchored = false;
};

class YamlTree {
 public:
  // Fails with INVALID_VALUE. `placeOf` turns a line's number into "file:line".
  YamlTree(const std::string& text, const std::function<std::string(int)>& placeOf);
  YamlTree(const YamlTree&) = delete;

  // Of kind null if the text has only comments.
  const YamlNode& root() const { return *root_; }

 private:
  std::deque<YamlNode> nodes_;
  const YamlNode* root_;
};

}  // namespace gemmlt
