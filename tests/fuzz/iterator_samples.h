// Runs an iterator with any parameters, but only ever on small files of its own.
#pragma once

#include "io/iterator.h"

namespace mxnet::fuzz {

// Whether it gave two epochs. A path must be the bare name of a sample, such as table.csv.
bool IterateOverSamples(const io::IteratorKind& kind, Attrs attrs);

}  // namespace mxnet::fuzz
