// A classifier's classes, from the id2label of its config.json.
#pragma once

#include "linnet/interop/hub/folder.h"
#include "linnet/model/symbols.h"

namespace linnet {

int CountClasses(const JsonFile& config);

/// A symbol has no spaces, so "dog bark" becomes dog_bark. Without id2label, the names are
/// transformers' own: LABEL_0 and so on. Throws if one output does not mean one class.
Symbols ReadClassNames(const JsonFile& config);

}  // namespace linnet
