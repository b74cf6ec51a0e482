// An audit library of the dynamic loader, which gives the stand-in to whoever opens a libamdhip64. A search
// path alone would lose to another version's name, to a program's RPATH and to a full path in dlopen.
#include <link.h>

#include <cstdlib>
#include <cstring>

#include "python-free-tools/sim/gpus.hpp"

extern "C" __attribute__((visibility("default"))) unsigned la_version(unsigned version) { return version; }

// A bare name is left as it is, so that the loader still knows the library by it. The paths tried for it
// follow.
extern "C" __attribute__((visibility("default"))) char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                                     unsigned /*flag*/) {
  const char* file = std::strrchr(name, '/');
  char* standIn = std::getenv(gemmlt::sim::kStandInVariable);
  const bool isHip = file != nullptr && std::string_view(file).starts_with("/libamdhip64.so");
  return isHip && standIn != nullptr ? standIn : const_cast<char*>(name);
}
