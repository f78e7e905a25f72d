#include "imperative/mode.h"

namespace mxnet {

Mode& ThreadMode() {
  thread_local Mode mode;
  return mode;
}

}  // namespace mxnet
