#include "base/settings.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "base/error.h"
#include "base/parse.h"

namespace mxnet {
namespace {

using Type = SettingInfo::Type;

constexpr std::array<std::string_view, 3> kEngineTypes = {"NaiveEngine", "ThreadedEngine",
                                                          "ThreadedEnginePerDevice"};

constexpr std::array<std::string_view, 3> kCpuIsas = {"baseline", "avx2", "avx512"};

constexpr std::array<std::string_view, 3> kBFloat16Kernels = {"auto", "onednn", "widened"};

constexpr std::array<std::string_view, 3> kGpuPoolTypes = {"Naive", "Round", "Unpooled"};

constexpr auto kSettings = std::to_array<SettingInfo>({
    {"MXNET_ENGINE_TYPE", Type::kChoice, "ThreadedEnginePerDevice", true,
     "NaiveEngine runs every operation on the calling thread. The other two names both mean the "
     "threaded engine.",
     kEngineTypes},
    {"OMP_NUM_THREADS", Type::kInteger, "0", true,
     "Threads for all computation together. 0 takes what the affinity mask and the cgroup quota "
     "allow."},
    {"MXNET_ENGINE_BACKLOG_OPERATIONS", Type::kInteger, "1024", true,
     "A caller waits while this many operations are unfinished."},
    {"MXNET_ENGINE_BACKLOG_MB", Type::kInteger, "256", true,
     "A caller waits while unfinished operations refer to this many MiB of arrays."},
    {"MXNET_CPU_POOL_MB", Type::kInteger, "2048", false,
     "MiB of freed memory that the pool may keep, besides what a loop keeps asking for again. 0 "
     "keeps none."},
    {"MXNET_MAX_CPU_ISA", Type::kChoice, "avx512", false,
     "The widest vector instructions that the library's own loops use, if the processor has them.",
     kCpuIsas},
    {"MXNET_MKLDNN_ENABLED", Type::kFlag, "1", false,
     "Use oneDNN where the build has it. Off, the plain kernels run."},
    {"MXNET_CPU_TILED_KERNELS", Type::kFlag, "1", false,
     "Use the library's own vector kernels where they are faster than oneDNN's."},
    {"MXNET_CPU_WINOGRAD", Type::kFlag, "1", false,
     "Let those use Winograd's algorithm for small filters, which rounds a little more."},
    {"MXNET_CPU_BFLOAT16", Type::kChoice, "auto", false,
     "What runs bfloat16 convolutions and products: oneDNN's bfloat16 kernels, even if it must "
     "emulate them, or float32 kernels on widened copies. auto is oneDNN with AVX512-BF16 or AMX.",
     kBFloat16Kernels},
    {"MXNET_MKLDNN_CACHE_NUM", Type::kInteger, "1024", false,
     "oneDNN primitives kept for reuse. 0 keeps none."},
    {"MXNET_MKLDNN_WEIGHT_CACHE_MB", Type::kInteger, "1024", false,
     "MiB of weights kept in the kernels' own layouts between inference calls."},
    {"MXNET_EXEC_PLAN_CACHE", Type::kInteger, "64", false,
     "Plans kept for each graph, one for each combination of input shapes, types and mode."},
    {"MXNET_EXEC_OPTIMIZE", Type::kFlag, "1", false,
     "Run the graph passes and share buffers. Off, a plan runs each operator as written."},
    {"MXNET_REMOTE_RETRIES", Type::kInteger, "6", false,
     "Times that a request to S3 or a web server is tried again after a failure that may pass."},
    {"MXNET_REMOTE_TIMEOUT_SECONDS", Type::kInteger, "30", false,
     "Such a request fails when nothing moves for this long. 0 waits without end."},
    {"MXNET_IMAGE_MAX_MEGAPIXELS", Type::kInteger, "256", false,
     "An image file that claims more millions of pixels than this is refused unread."},
    {"MXNET_NPZ_MAX_INFLATED_MB", Type::kInteger, "4096", false,
     "An npz archive that claims more MiB than this, and more than 100 times its size, is refused "
     "unread."},
    {"MXNET_STORAGE_FALLBACK_LOG_VERBOSE", Type::kFlag, "1", false,
     "Warn, once for each kind of call, when an operator runs on dense copies of sparse arrays."},
    {"MXNET_FEATURE_TBE_ENSEMBLE_ROWWISE_ADAGRAD", Type::kFlag, "0", false,
     "Allow the `ensemble_rowwise_adagrad` optimizer of table-batched embeddings."},
    {"MXNET_GPU_MEM_POOL_TYPE", Type::kChoice, "Naive", false,
     "Unpooled gives each GPU array an allocation of its exact size, for memory checkers. The "
     "other two names both mean the pool.",
     kGpuPoolTypes},
    {"MXNET_GPU_MEM_POOL_RESERVE", Type::kInteger, "5", false,
     "The pool gives up its cache before it leaves less than this percentage of a GPU free."},
    {"MXNET_HOST_FALLBACK_LOG_VERBOSE", Type::kFlag, "1", false,
     "Warn, once for each operator, when a call on a GPU runs on the host."},
    {"MXNET_CUDA_ALLOW_TF32", Type::kFlag, "0", false,
     "Let float32 products, convolutions and RNNs on a GPU round their factors to 10 bits, and so "
     "use tensor cores."},
    {"MXNET_CUDNN_AUTOTUNE_DEFAULT", Type::kInteger, "1", false,
     "1 or 2 times cuDNN's best few plans for each new convolution. 0 takes its first."},
    {"MXNET_ENFORCE_DETERMINISM", Type::kFlag, "0", false,
     "On a GPU, use only kernels that give the same bits on every run."},
    {"MXNET_ENABLE_CUDA_GRAPHS", Type::kFlag, "0", false,
     "Replay a plan that keeps running on the same GPU memory as one CUDA graph."},
    {"MXNET_CUDA_KERNEL_CACHE_MB", Type::kInteger, "256", false,
     "MiB of compiled GPU kernels kept on disk. 0 keeps none."},
    {"MXNET_USE_NCCL", Type::kFlag, "1", false,
     "Move values between GPUs with NCCL, in collectives and in an `nccl` store."},
    {"MXNET_KVSTORE_BUCKET_KB", Type::kInteger, "4096", false,
     "KiB of gradients that ranks exchange as soon as all are ready. The ranks must agree on it."},
});

int64_t Parse(const SettingInfo& info, std::string_view text) {
  text = Trim(text);
  if (info.type == Type::kChoice) {
    const auto choice = std::ranges::find(info.choices, text);
    if (choice != info.choices.end()) return choice - info.choices.begin();
    Fail(info.name, " is '", text, "'; expected one of ", Join(info.choices));
  }
  if (info.type == Type::kFlag) {
    const std::string word = LowerCase(text);
    if (word == "1" || word == "true") return 1;
    Require(word == "0" || word == "false", info.name, " is '", text, "'; expected 0 or 1");
    return 0;
  }
  // OpenMP allows a list, with a count for each level of nesting. We only use the first level.
  const bool is_list = info.name == std::string_view("OMP_NUM_THREADS");
  const auto count = ParseNumber<int32_t>(is_list ? text.substr(0, text.find(',')) : text);
  if (!count || *count < -1) Fail(info.name, " is '", text, "'; expected a count");
  // MXNet's cache sizes use -1 for "no limit". Every cache here has one, so that is the default.
  return *count == -1 ? Parse(info, info.default_value) : *count;
}

struct Values {
  Values() {
    for (size_t i = 0; i < kSettings.size(); ++i) {
      const char* text = std::getenv(kSettings[i].name);
      const bool given = text != nullptr && !Trim(text).empty();
      current[i] = Parse(kSettings[i], given ? text : kSettings[i].default_value);
    }
  }
  std::array<std::atomic<int64_t>, kSettings.size()> current;
  std::atomic<uint64_t> version = 0;
};

Values& TheValues() {
  static Values values;
  return values;
}

}  // namespace

std::span<const SettingInfo> AllSettings() { return kSettings; }

Setting FindSetting(std::string_view name) {
  for (size_t i = 0; i < kSettings.size(); ++i) {
    if (name == kSettings[i].name) return static_cast<Setting>(i);
  }
  Fail("there is no setting named '", name, "'");
}

int64_t GetSetting(Setting setting) {
  return TheValues().current[static_cast<size_t>(setting)].load(std::memory_order_relaxed);
}

void SetSetting(Setting setting, std::string_view value) {
  const auto index = static_cast<size_t>(setting);
  const SettingInfo& info = kSettings[index];
  Require(!info.fixed_at_start, info.name,
          " is read once at start-up; set the environment variable instead");
  TheValues().current[index] = Parse(info, value);
  ++TheValues().version;
}

uint64_t SettingsVersion() { return TheValues().version.load(std::memory_order_relaxed); }

}  // namespace mxnet
