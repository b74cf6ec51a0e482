// Each support kernel is an overload of run(), for its arguments.
#pragma once

#include "kernels/common/support/bias_gradient.hpp"
#include "kernels/common/support/group_set_up.hpp"
#include "kernels/common/support/repack.hpp"
#include "kernels/common/support/transform.hpp"
