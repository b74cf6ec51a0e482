// All that gemmlt-catalog knows about one maker's kernels and compiler. Each vendor is one file.
#pragma once

#include <optional>

#include "python-free-tools/catalog/logic.hpp"

namespace gemmlt::catalog {

// One kernel to build. Its file and checksum, and each solution's index and kernel, are filled in later.
struct Recipe {
  Kernel kernel;
  std::vector<Solution> solutions;
  std::string source;              // In the vendor's folder.
  std::vector<std::string> flags;  // The command is: compiler flags -I<root> source -o object
};

struct Vendor {
  std::string_view targetPrefix;
  std::string_view folder;     // Its kernels depend on this folder of kernels/, and on kernels/common.
  std::string_view compiler;   // Unless the user names another. Empty if there is nothing to compile.
  std::string_view extension;  // Of its code objects.

  // Checks a tile line's keys and values, and gives the kernels that it stands for.
  std::vector<Recipe> (*expand)(const LogicValue& line, std::string_view target);

  // Reads the compiler's messages and the code object, completes the kernel with what only they know, and
  // gives the reason why it must not ship, such as spills, or nothing.
  std::optional<std::string> (*inspect)(Kernel& kernel, std::string_view messages, std::string_view object);

  // What every kernel of the target is compiled with. Null if there is nothing to compile.
  std::vector<std::string> (*flags)(std::string_view target) = nullptr;

  KernelTraits traits{};
};

extern const Vendor kHost;
extern const Vendor kHopper;
extern const Vendor kAmd;

const Vendor& vendorOf(std::string_view target);

// "128x256x64"
std::string nameOf(Extent3 extent);

// Named <target>_<types>_<layout>_<parameters>[_CL<cluster>][_SK].
Solution makeSolution(std::string_view target, TypeSet types, Layout layout, std::string_view parameters,
                      Extent3 cluster = {}, bool streamK = false);

// Adds _BS128 or _MX to the name, and then _GG, _CONV or _T3D.
Solution specialised(Solution solution, Operation operation, Scaling scaling = Scaling::none);

}  // namespace gemmlt::catalog
