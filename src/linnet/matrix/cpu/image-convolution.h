// Convolutions over frames and bands in fp32, without gathering their windows.
//
// Winograd's method goes along the bands only. A frame's outputs therefore have the same bits in
// any batch, in any chunk of a stream, and on any thread.
#pragma once

#include "linnet/matrix/cpu/image-kernels.h"
#include "linnet/matrix/inference-kernels.h"

namespace linnet::cpu {

/// See InferenceKernels.
bool TryPackImageFilters(const ImageKernels& kernels, const WindowShape& shape,
                         ConstMatrixView weights, MatrixBuffer& storage);
void ConvolveImage(const ImageKernels& kernels, const ImageConvolution& convolution);

}  // namespace linnet::cpu
