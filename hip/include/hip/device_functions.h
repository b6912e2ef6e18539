// HIP has a header of this name. What it declares comes with hip_runtime.h.
#pragma once

#include "hip_runtime.h"
