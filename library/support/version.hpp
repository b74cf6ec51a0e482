// What every program's --version prints after its name.
#pragma once

#include <gemmlt/gemmlt.h>

#define GEMMLT_DOTTED(major, minor, patch) #major "." #minor "." #patch
#define GEMMLT_EXPANDED(major, minor, patch) GEMMLT_DOTTED(major, minor, patch)
#define GEMMLT_VERSION_TEXT GEMMLT_EXPANDED(GEMMLT_VERSION_MAJOR, GEMMLT_VERSION_MINOR, GEMMLT_VERSION_PATCH)
