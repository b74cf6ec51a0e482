// What becomes of each classic GEMM on one handle. A model repeats a few, so each is translated once.
#pragma once

#include <unordered_map>

#include "library/compat/classic.hpp"

namespace gemmlt::compat {

struct Recipe {
  Objection objection;
  std::optional<Shape> shape = {};
  std::optional<Prepared> prepared = {};    // If there is no objection.
  std::optional<bool> wantsWorkspace = {};  // Once a call has had none from the program.
};

class Recipes {
 public:
  struct Key {
    Gemm gemm;
    Setup::Modes modes;
    bool operator==(const Key&) const = default;
  };

  // It lasts until the next call.
  Recipe& operator[](const Key& key);

 private:
  struct Hash {
    size_t operator()(const Key& key) const;
  };
  std::unordered_map<Key, Recipe, Hash> known_;
};

}  // namespace gemmlt::compat
