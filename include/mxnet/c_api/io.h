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
/* Waits for the first batch. A key that the iterator lacks gets a warning, and has no effect. */
int MXDataIterCreateIter(DataIterCreator handle, uint32_t num_param, const char** keys,
                         const char** vals, DataIterHandle* out);
int MXDataIterFree(DataIterHandle handle);

int MXDataIterBeforeFirst(DataIterHandle handle);
/* `*out` is 1 if there is another batch, which the next four then describe, and else 0. Without a
 * batch they fail. An error comes again until MXDataIterBeforeFirst. */
int MXDataIterNext(DataIterHandle handle, int* out);
/* Every batch has arrays of its own, which may be kept. */
int MXDataIterGetData(DataIterHandle handle, NDArrayHandle* out);
/* With one label for each example, the shape is (batch size,). */
int MXDataIterGetLabel(DataIterHandle handle, NDArrayHandle* out);
/* The list lasts until the iterator moves on. */
int MXDataIterGetIndex(DataIterHandle handle, uint64_t** out_index, uint64_t* out_size);
int MXDataIterGetPadNum(DataIterHandle handle, int* pad);

/* Empties the file. A local one has each record as soon as it is written. */
int MXRecordIOWriterCreate(const char* uri, RecordIOHandle* out);
/* A file in S3 appears only now, so the result matters. The handle is gone either way. */
int MXRecordIOWriterFree(RecordIOHandle handle);
int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char* buf, size_t size);
int MXRecordIOWriterTell(RecordIOHandle handle, size_t* pos);

/* It reads the records that the file has now. */
int MXRecordIOReaderCreate(const char* uri, RecordIOHandle* out);
int MXRecordIOReaderFree(RecordIOHandle handle);
/* The bytes last until the reader's next read. `*buf` is null at the end of the file, and never for
 * an empty record. A damaged record is an error, and the reader stays before it. */
int MXRecordIOReaderReadRecord(RecordIOHandle handle, char const** buf, size_t* size);
int MXRecordIOReaderSeek(RecordIOHandle handle, size_t pos);
int MXRecordIOReaderTell(RecordIOHandle handle, size_t* pos);

MXNET_END_C

#endif /* MXNET_C_API_IO_H_ */
