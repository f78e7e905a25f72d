#include "imperative/mode.h"

namespace mxnet {

Mode& ThreadMode() {
  thread_local Mode mode = {.casts = {.follows_process = true}};
  return mode;
}

}  // namespace mxnet
