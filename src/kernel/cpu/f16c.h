#pragma once

#include "kernel/cpu/convert.h"

namespace mxnet::cpu {

// A loop between float16 and float32 on the F16C instructions, which gives the same bits as
// Float16 does. Null for other types, or if the build, the processor or MXNET_MAX_CPU_ISA says no.
ConvertLoop F16cConverterFor(DType from, DType to);

}  // namespace mxnet::cpu
