/* Data iterators and RecordIO files. One thread at a time may use each. */
#ifndef MXNET_C_API_IO_H_
#define MXNET_C_API_IO_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* What describes a kind of iterator lasts for good, and reads as an operator's does. */
int MXListDataIters(uint32_t* out_size, DataIterCreator** out_array);
int MXDataIterGetIterInfo(DataIterCreator creator, const char** name, const char** description,
                          uint32_t* num_args, const char*** arg_names, const char*** arg_type_infos,
                          const char*** arg_descriptions);
int MXDataIterCreateIter(DataIterCreator handle, uint32_t num_param, const char** keys,
                         const char** vals, DataIterHandle* out);
int MXDataIterFree(DataIterHandle handle);

int MXDataIterBeforeFirst(DataIterHandle handle);
/* `*out` is 1 if there is another batch, which the next four then describe, and else 0. */
int MXDataIterNext(DataIterHandle handle, int* out);
int MXDataIterGetData(DataIterHandle handle, NDArrayHandle* out);
int MXDataIterGetLabel(DataIterHandle handle, NDArrayHandle* out);
/* The list lasts until the iterator moves on. */
int MXDataIterGetIndex(DataIterHandle handle, uint64_t** out_index, uint64_t* out_size);
int MXDataIterGetPadNum(DataIterHandle handle, int* pad);

int MXRecordIOWriterCreate(const char* uri, RecordIOHandle* out);
/* Finishes the file, so its result matters. The handle is gone either way. */
int MXRecordIOWriterFree(RecordIOHandle handle);
int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char* buf, size_t size);
int MXRecordIOWriterTell(RecordIOHandle handle, size_t* pos);

int MXRecordIOReaderCreate(const char* uri, RecordIOHandle* out);
int MXRecordIOReaderFree(RecordIOHandle handle);
/* The bytes last until the reader's next read. At the end of the file `*buf` is null. */
int MXRecordIOReaderReadRecord(RecordIOHandle handle, char const** buf, size_t* size);
int MXRecordIOReaderSeek(RecordIOHandle handle, size_t pos);
int MXRecordIOReaderTell(RecordIOHandle handle, size_t* pos);

MXNET_END_C

#endif /* MXNET_C_API_IO_H_ */
