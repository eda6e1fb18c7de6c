// The maths, common and geometric functions for double.
#define IS_DOUBLE 1
#include "maths/all.h"
