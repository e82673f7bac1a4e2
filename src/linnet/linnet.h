// Linnet's C++ interface.
#pragma once

#include "linnet/base/threads.h"
#include "linnet/interop/safetensors.h"
#include "linnet/io/pipes.h"
#include "linnet/tensor/optim.h"
#include "linnet/tensor/recurrent.h"
