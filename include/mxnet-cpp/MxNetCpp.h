// The whole training API, under the names of MXNet's cpp-package. Needs C++17. docs/cpp.md is the
// manual.
#pragma once

#include "mxnet-cpp/executor.h"
#include "mxnet-cpp/initializer.h"
#include "mxnet-cpp/io.h"
#include "mxnet-cpp/kvstore.h"
#include "mxnet-cpp/logging.h"
#include "mxnet-cpp/lr_scheduler.h"
#include "mxnet-cpp/metric.h"
#include "mxnet-cpp/monitor.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/op.h"
#include "mxnet-cpp/operator.h"
#include "mxnet-cpp/optimizer.h"
#include "mxnet-cpp/shape.h"
#include "mxnet-cpp/symbol.h"
