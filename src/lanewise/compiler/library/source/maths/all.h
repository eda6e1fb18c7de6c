// The templates that float and double share. Each may use those above it.
//
// Every function is inlined and widened across work-items, so none has a branch or a table:
// both sides of a choice are computed, and only rare arguments leave through a COLD function.
#include "real.h"

#include "polynomials.h"

#include "exact.h"
#include "remainders.h"
#include "exponentials.h"
#include "logarithms.h"
#include "powers.h"
#include "trigonometric.h"
#include "inverse_trigonometric.h"
#include "hyperbolic.h"
#include "special.h"
#include "common_functions.h"
#include "geometric.h"
