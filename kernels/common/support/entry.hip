// One support kernel, for either vendor. Each is an overload of run(), and gemmlt-catalog chooses among them
// by defining the type of the arguments.
#include "kernels/common/support/bias_gradient.hpp"
#include "kernels/common/support/group_set_up.hpp"
#include "kernels/common/support/repack.hpp"
#include "kernels/common/support/transform.hpp"

namespace gemmlt::support {

GEMMLT_ENTRY(GEMMLT_ARGUMENTS, GEMMLT_THREADS)

}  // namespace gemmlt::support
