#pragma once

#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {

/// Throws for an attribute that the import does not read.
/// The evaluation and the translation would both overlook it, and so agree on a wrong result.
void RequireKnownAttributes(const GraphNode& node);

/// Before opset 7, an attribute could say where the second operand's axes lie among the first's.
/// Returns that operand in a shape that broadcasts by today's rule.
Tensor AlignedOperand(const GraphNode& node);

}  // namespace linnet
