/* The process as a whole: its features, threads, random numbers, GPUs and profiler. */
#ifndef MXNET_C_API_RUNTIME_H_
#define MXNET_C_API_RUNTIME_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

struct LibFeature {
  const char* name;
  bool enabled;
};

/* 10901, the API level. */
int MXGetVersion(int* out);
/* The list lasts for good. */
int MXLibInfoFeatures(const struct LibFeature** libFeature, size_t* size);

int MXRandomSeed(int seed);
int MXRandomSeedContext(int seed, int dev_type, int dev_id);

/* Waits for pending work, as the library does by itself at exit and when a thread that has used it
 * ends. Call it before exit() on a thread that has neither used the library nor loaded it. The
 * library stays usable afterwards. */
int MXNotifyShutdown(void);

/* The most threads that one operation may use from now on, within what the process may use. */
int MXSetNumOMPThreads(int thread_num);
/* A hint for this thread that changes nothing: small operators run at once, with no grouping. */
int MXEngineSetBulkSize(int bulk_size, int* prev_bulk_size);

/* How shapes read where they cross this API. At 0, a size of 0 and a shape without axes are
 * unknown. At 1, for this thread, or 2, for all, they are real, and -1 is unknown. */
int MXSetIsNumpyShape(int is_np_shape, int* prev);
int MXIsNumpyShape(int* curr);

int MXGetGPUCount(int* out);
/* In bytes. The first fails where a count does not fit in an int. */
int MXGetGPUMemoryInformation(int dev, int* free_mem, int* total_mem);
int MXGetGPUMemoryInformation64(int dev, uint64_t* free_mem, uint64_t* total_mem);

/* The keys are those of Python's profiler.set_config. Any left out go back to their defaults. */
int MXSetProfilerConfig(int num_params, const char* const* keys, const char* const* vals);
/* 1 runs it, and 0 stops it. */
int MXSetProfilerState(int state);
/* Writes the trace. If `finished`, the profiler stops too, and its next run starts a new trace.
 * One that is never finished is written at exit. */
int MXDumpProfile(int finished);

MXNET_END_C

#endif /* MXNET_C_API_RUNTIME_H_ */
