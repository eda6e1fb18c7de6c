// The maths, common and geometric functions for float.
#define IS_DOUBLE 0
#include "maths/all.h"
#include "maths/relaxed.h"
