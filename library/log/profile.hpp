// The profile: each distinct matmul and its count. It is kept up to date in the log, as a server seldom
// reaches exit and a library may not catch the signal that ends it.
#pragma once

#include <string>

namespace gemmlt::log {

// The keys are all of a record's but call_count.
void countInProfile(std::string keys);

}  // namespace gemmlt::log
