#pragma once

namespace linnet {

/// Whether a file name such as "gzip -dc data.gz |" may run its command, in the whole process.
/// It starts as true. Scripts and prototypes hold such names, so forbid them for untrusted data.
void SetAllowPipes(bool allowed);

}  // namespace linnet
