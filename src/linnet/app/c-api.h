/* The path at which the C interface was first installed. */
#pragma once

#include "linnet/api/c-api.h"
