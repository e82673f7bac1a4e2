#pragma once

namespace linnet {

/// Whether a file name such as "gzip -dc data.gz |" may run its command, in the whole process.
/// It starts as false, because scripts and prototypes from other people may hold such names.
void SetAllowPipes(bool allowed);

}  // namespace linnet
