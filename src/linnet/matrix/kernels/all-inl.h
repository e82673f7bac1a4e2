// Every kernel. A back end includes this inside its own namespace (once for each instruction set,
// hence no guards), having defined:
//
//   LINNET_KERNEL   what a function needs in order to be inlined into a kernel
//   Team::Value     a vector or one number, with arithmetic, comparisons, Select, Max, Abs, Sqrt,
//                   Exp, Log, Erf, Tanh and Sigmoid
//   Team            the lanes or threads that share a row, derived from RowOwner (row-inl.h):
//     Over(n)         pieces of n columns, each with Load(row), Store(value, row) and Or(value,
//                     fill), which replaces the lanes past the end
//     Each(n)         single indices below n
//     and for a Cooperative kernel: Sum(value), Max(value), Leads(), Sync(), and SumEach(number)
//     and MaxEach(number) for what Each has gathered

// clang-format off
#include "linnet/matrix/kernels/pointwise-inl.h"
#include "linnet/matrix/kernels/activations-inl.h"
#include "linnet/matrix/kernels/rows-inl.h"
#include "linnet/matrix/kernels/gather-inl.h"
#include "linnet/matrix/kernels/sequences-inl.h"
#include "linnet/matrix/kernels/windows-inl.h"
#include "linnet/matrix/kernels/attention-inl.h"
#include "linnet/matrix/kernels/cells-inl.h"
#include "linnet/matrix/kernels/losses-inl.h"
#include "linnet/matrix/kernels/ctc-inl.h"
#include "linnet/matrix/kernels/elements-inl.h"
#include "linnet/matrix/kernels/updates-inl.h"
// clang-format on
