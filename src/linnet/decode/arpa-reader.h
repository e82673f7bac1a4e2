// ARPA's text format for n-gram models.
#pragma once

#include "linnet/decode/ngram-tables.h"

namespace linnet {

/// Whether \data\ starts one of the first lines. It takes nothing from the input.
bool StartsLikeArpa(Input& input);

/// The n-grams may come in any sequence within their order, and be fewer than the header counts.
NgramTables ReadArpa(Input& input);

}  // namespace linnet
