// A Gluon layer packs its weights into the vector that RNN takes, and RNN splits it again. Going
// straight to the weights saves both copies, and lets their packed forms be cached.
#pragma once

#include "executor/plan/program.h"

namespace mxnet {

// If the call splits a vector into the very parts that the program joined it from, those parts.
// Otherwise none.
Values UndoneJoin(Program& program, const OpAttrs& attrs, std::span<const Value> inputs,
                  std::span<const ArraySpec> outputs);

}  // namespace mxnet
