#include "kernel/onednn/rnn.h"

#include "operator/registry.h"
#include "operator/sequence/rnn_pass.h"

namespace mxnet {
namespace {

const OperatorFamily kFamily([] {
  OneDnnRnnKernels() = {onednn::RnnWorkspaceBytes, onednn::Rnn, onednn::RnnGradient};
});

}  // namespace
}  // namespace mxnet
