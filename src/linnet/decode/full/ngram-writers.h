#pragma once

#include "linnet/decode/ngram-tables.h"
#include "linnet/io/output.h"

namespace linnet {

/// The numbers have as many digits as it takes to read the same floats back.
void WriteArpa(const NgramTables& tables, Output& output);
void WriteCompactLm(const NgramTables& tables, Output& output);

}  // namespace linnet
