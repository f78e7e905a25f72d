/* The key-value store. A store's keys are all integers, or all strings (the Ex forms). A call
 * that is refused changes nothing. Threads may share a store. */
#ifndef MXNET_C_API_KVSTORE_H_
#define MXNET_C_API_KVSTORE_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* Updates `local` from the sum `recv`, and frees both. It runs inside the push, on its thread.
 * For "dist_async" on several ranks it runs on a thread of the key's owner, until all ranks have
 * freed the store or exited, so `handle` must last until then. */
typedef void(MXKVStoreUpdater)(int key, NDArrayHandle recv, NDArrayHandle local, void* handle);
typedef void(MXKVStoreStrUpdater)(const char* key, NDArrayHandle recv, NDArrayHandle local,
                                  void* handle);
typedef void(MXKVStoreServerController)(int head, const char* body, void* controller_handle);

/* `type` starts with "local", which updates on the CPU, or with "device" or "nccl", which update on
 * a GPU if the gradients are on one. "dist_sync" and "dist_device_sync" do likewise, and also sum
 * over the ranks of an MPI job. Those must all make the same inits and pushes, in the same order,
 * and set the same updater. Rank 0's first values win. */
int MXKVStoreCreate(const char* type, KVStoreHandle* out);
int MXKVStoreFree(KVStoreHandle handle);
/* It lasts as long as the store. */
int MXKVStoreGetType(KVStoreHandle handle, const char** type);

/* `num` keys, each with an array. In a push or a pull a key comes once for each device.
 * `priority` is a hint, and the engine starts work in the order given. */
int MXKVStoreInit(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals);
int MXKVStoreInitEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals);
int MXKVStorePush(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                  int priority);
int MXKVStorePushEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals,
                    int priority);
/* The first two leave sparse arrays as they are. */
int MXKVStorePull(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                  int priority);
int MXKVStorePullEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals,
                    int priority);
int MXKVStorePullWithSparse(KVStoreHandle handle, uint32_t num, const int* keys,
                            NDArrayHandle* vals, int priority, bool ignore_sparse);
int MXKVStorePullWithSparseEx(KVStoreHandle handle, uint32_t num, const char** keys,
                              NDArrayHandle* vals, int priority, bool ignore_sparse);
/* Makes each row_sparse array hold just the rows that its ids name. It waits for those. */
int MXKVStorePullRowSparse(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                           const NDArrayHandle* row_ids, int priority);
int MXKVStorePullRowSparseEx(KVStoreHandle handle, uint32_t num, const char** keys,
                             NDArrayHandle* vals, const NDArrayHandle* row_ids, int priority);

/* Without an updater, a push replaces the value. One of the second form's two may be null. If there
 * is no `str_updater`, `updater` gets for a string key how many keys were initialized before it. */
int MXKVStoreSetUpdater(KVStoreHandle handle, MXKVStoreUpdater updater, void* updater_handle);
int MXKVStoreSetUpdaterEx(KVStoreHandle handle, MXKVStoreUpdater updater,
                          MXKVStoreStrUpdater str_updater, void* updater_handle);
/* "type" must be "2bit", and "threshold" is "0.5" unless given. A "local" store refuses. */
int MXKVStoreSetGradientCompression(KVStoreHandle handle, uint32_t num_params, const char** keys,
                                    const char** vals);

/* A store's place among processes. Each is a worker, and a store that is not "dist" has one. With
 * no servers, MXKVStoreRunServer fails, as does a command to those of a "dist" store. MXInitPSEnv
 * takes only DMLC_ROLE=worker and the true DMLC_NUM_WORKER. No node is ever dead, since that ends
 * the job. Several workers always meet at their exit, and refuse to be told otherwise. */
int MXInitPSEnv(uint32_t num_vars, const char** keys, const char** vals);
int MXKVStoreGetRank(KVStoreHandle handle, int* ret);
int MXKVStoreGetGroupSize(KVStoreHandle handle, int* ret);
int MXKVStoreIsWorkerNode(int* ret);
int MXKVStoreIsServerNode(int* ret);
int MXKVStoreIsSchedulerNode(int* ret);
int MXKVStoreBarrier(KVStoreHandle handle);
int MXKVStoreSetBarrierBeforeExit(KVStoreHandle handle, int barrier_before_exit);
int MXKVStoreRunServer(KVStoreHandle handle, MXKVStoreServerController controller,
                       void* controller_handle);
/* The three m's are MXNet's. */
int MXKVStoreSendCommmandToServers(KVStoreHandle handle, int cmd_id, const char* cmd_body);
int MXKVStoreGetNumDeadNode(KVStoreHandle handle, int node_id, int* number,
                            int timeout_sec MXNET_DEFAULT(60));

MXNET_END_C

#endif /* MXNET_C_API_KVSTORE_H_ */
