// One support kernel, for either vendor. Each is an overload of run(), and gemmlt-catalog chooses among them
// by defining the type of the arguments.
#include "kernels/common/support/bias_gradient.hpp"
#include "kernels/common/support/group_set_up.hpp"
#include "kernels/common/support/recomputed_gradient.hpp"
#include "kernels/common/support/repack.hpp"
#include "kernels/common/support/transform.hpp"

namespace gemmlt::support {

#ifdef GEMMLT_OCCUPANCY
GEMMLT_ENTRY(GEMMLT_ARGUMENTS, GEMMLT_THREADS, GEMMLT_OCCUPANCY)
#else
GEMMLT_ENTRY(GEMMLT_ARGUMENTS, GEMMLT_THREADS)
#endif

}  // namespace gemmlt::support
