package AI::MXNet::Native::Signatures;

# The argument types of the C functions in use, as FFI::Platypus spells them. Each returns an int.
# A pointer takes a reference to a scalar or to an array, or undef for null.

use v5.36;

my @DESCRIPTION = qw(opaque string* string* uint32* opaque* opaque* opaque*);
my @DEVICES     = qw(int int uint32 string* int* int*);
my @BOUND       = qw(uint32* opaque* opaque* uint32* opaque* opaque opaque*);
my @SHAPES      = (qw(opaque uint32 string* sint64* sint64*), qw(size_t* opaque* opaque*) x 3);
my @TYPES       = (qw(opaque uint32 string* int*), qw(uint32* opaque*) x 3);
my @KEYED       = qw(opaque uint32 string* opaque*);

our %OF = (
    MXGetGPUCount       => [qw(int*)],
    MXRandomSeed        => [qw(int)],
    MXRandomSeedContext => [qw(int int int)],

    MXListAllOpNames            => [qw(uint32* opaque*)],
    NNGetOpHandle               => [qw(string opaque*)],
    MXSymbolGetAtomicSymbolInfo => [@DESCRIPTION, qw(string* opaque)],
    MXImperativeInvokeEx => [qw(opaque int opaque* int* opaque* int string* string* opaque*)],

    MXNDArrayCreateEx64       => [qw(sint64* int int int int int opaque*)],
    MXNDArrayCreateSparseEx64 =>
        [qw(int sint64* int int int int int uint32 int* int* sint64* opaque*)],
    MXNDArrayFree             => [qw(opaque)],
    MXNDArrayGetShapeEx64     => [qw(opaque int* opaque*)],
    MXNDArrayGetDType         => [qw(opaque int*)],
    MXNDArrayGetStorageType   => [qw(opaque int*)],
    MXNDArrayGetContext       => [qw(opaque int* int*)],
    MXNDArraySyncCopyFromCPU  => [qw(opaque opaque size_t)],
    MXNDArraySyncCopyToCPU    => [qw(opaque opaque size_t)],
    MXNDArrayWaitToRead       => [qw(opaque)],
    MXNDArrayWaitAll          => [],
    MXNDArraySlice64          => [qw(opaque sint64 sint64 opaque*)],
    MXNDArrayReshape64        => [qw(opaque int sint64* bool opaque*)],
    MXNDArraySave             => [qw(string uint32 opaque* string*)],
    MXNDArrayLoad             => [qw(string uint32* opaque* uint32* opaque*)],
    MXNDArrayLoadFromBuffer   => [qw(string size_t uint32* opaque* uint32* opaque*)],
    MXNDArraySaveRawBytes     => [qw(opaque size_t* opaque*)],
    MXNDArrayLoadFromRawBytes => [qw(string size_t opaque*)],
    MXNDArraySyncCheckFormat  => [qw(opaque bool)],
    MXNDArrayGetAuxNDArray    => [qw(opaque uint32 opaque*)],
    MXNDArrayGetDataNDArray   => [qw(opaque opaque*)],

    MXAutogradSetIsRecording => [qw(int int*)],
    MXAutogradSetIsTraining  => [qw(int int*)],
    MXAutogradIsRecording    => [qw(bool*)],
    MXAutogradIsTraining     => [qw(bool*)],
    MXAutogradMarkVariables  => [qw(uint32 opaque* uint32* opaque*)],
    MXAutogradBackwardEx => [qw(uint32 opaque* opaque* uint32 opaque* int int int opaque* opaque*)],
    MXAutogradGetSymbol   => [qw(opaque opaque*)],
    MXNDArrayGetGrad      => [qw(opaque opaque*)],
    MXNDArrayDetach       => [qw(opaque opaque*)],
    MXNDArraySetGradState => [qw(opaque int)],
    MXNDArrayGetGradState => [qw(opaque int*)],

    MXSymbolCreateVariable        => [qw(string opaque*)],
    MXSymbolCreateGroup           => [qw(uint32 opaque* opaque*)],
    MXSymbolCreateAtomicSymbol    => [qw(opaque uint32 string* string* opaque*)],
    MXSymbolCompose               => [qw(opaque string uint32 string* opaque*)],
    MXSymbolCopy                  => [qw(opaque opaque*)],
    MXSymbolFree                  => [qw(opaque)],
    MXSymbolCreateFromFile        => [qw(string opaque*)],
    MXSymbolCreateFromJSON        => [qw(string opaque*)],
    MXSymbolSaveToFile            => [qw(opaque string)],
    MXSymbolSaveToJSON            => [qw(opaque string*)],
    MXSymbolPrint                 => [qw(opaque string*)],
    MXSymbolGetName               => [qw(opaque string* int*)],
    MXSymbolGetAttr               => [qw(opaque string string* int*)],
    MXSymbolSetAttr               => [qw(opaque string string)],
    MXSymbolListAttr              => [qw(opaque uint32* opaque*)],
    MXSymbolListAttrShallow       => [qw(opaque uint32* opaque*)],
    MXSymbolListArguments         => [qw(opaque uint32* opaque*)],
    MXSymbolListAuxiliaryStates   => [qw(opaque uint32* opaque*)],
    MXSymbolListOutputs           => [qw(opaque uint32* opaque*)],
    NNSymbolListInputNames        => [qw(opaque int uint32* opaque*)],
    MXSymbolGetNumOutputs         => [qw(opaque uint32*)],
    MXSymbolGetOutput             => [qw(opaque uint32 opaque*)],
    MXSymbolGetInternals          => [qw(opaque opaque*)],
    MXSymbolGetChildren           => [qw(opaque opaque*)],
    MXSymbolInferShapePartialEx64 => [@SHAPES, qw(int*)],
    MXSymbolInferTypePartial      => [@TYPES,  qw(int*)],

    MXExecutorBindEX =>
        ['opaque', @DEVICES, qw(uint32 opaque* opaque* uint32* uint32 opaque* opaque opaque*)],
    MXExecutorSimpleBindEx64 => [
        'opaque', @DEVICES,
        qw(uint32 string* string*),            # Gradient requests.
        qw(uint32 string* sint64* uint32*),    # Shapes.
        qw(uint32 string* int*) x 2,           # Dtypes and storage types.
        qw(uint32 string* int* string* opaque* opaque* opaque*),    # What is shared.
        @BOUND,
    ],
    MXExecutorReshapeEx  => [qw(int int), @DEVICES, qw(uint32 string* int* uint32*), @BOUND],
    MXExecutorFree       => [qw(opaque)],
    MXExecutorForward    => [qw(opaque int)],
    MXExecutorBackwardEx => [qw(opaque uint32 opaque* int)],
    MXExecutorOutputs    => [qw(opaque uint32* opaque*)],
    MXExecutorPrint      => [qw(opaque string*)],
    MXExecutorSetMonitorCallbackEX => [qw(opaque opaque opaque bool)],

    MXCreateCachedOpEx => [qw(opaque int string* string* opaque*)],
    MXFreeCachedOp     => [qw(opaque)],
    MXInvokeCachedOpEx => [qw(opaque int opaque* int* opaque* opaque*)],

    MxweaveModelLoad        => [qw(string string int int uint32 string* opaque*)],
    MxweaveModelFree        => [qw(opaque)],
    MxweaveModelListInputs  => [qw(opaque uint32* opaque*)],
    MxweaveModelListOutputs => [qw(opaque uint32* opaque*)],
    MxweaveModelPredict     => [@KEYED, qw(uint32* opaque*)],

    MXListDataIters       => [qw(uint32* opaque*)],
    MXDataIterGetIterInfo => [@DESCRIPTION],
    MXDataIterCreateIter  => [qw(opaque uint32 string* string* opaque*)],
    MXDataIterFree        => [qw(opaque)],
    MXDataIterBeforeFirst => [qw(opaque)],
    MXDataIterNext        => [qw(opaque int*)],
    MXDataIterGetData     => [qw(opaque opaque*)],
    MXDataIterGetLabel    => [qw(opaque opaque*)],
    MXDataIterGetIndex    => [qw(opaque opaque* uint64*)],
    MXDataIterGetPadNum   => [qw(opaque int*)],

    MXRecordIOWriterCreate      => [qw(string opaque*)],
    MXRecordIOWriterFree        => [qw(opaque)],
    MXRecordIOWriterWriteRecord => [qw(opaque string size_t)],
    MXRecordIOWriterTell        => [qw(opaque size_t*)],
    MXRecordIOReaderCreate      => [qw(string opaque*)],
    MXRecordIOReaderFree        => [qw(opaque)],
    MXRecordIOReaderReadRecord  => [qw(opaque opaque* size_t*)],
    MXRecordIOReaderSeek        => [qw(opaque size_t)],
    MXRecordIOReaderTell        => [qw(opaque size_t*)],

    MXKVStoreCreate           => [qw(string opaque*)],
    MXKVStoreFree             => [qw(opaque)],
    MXKVStoreGetType          => [qw(opaque string*)],
    MXKVStoreGetRank          => [qw(opaque int*)],
    MXKVStoreGetGroupSize     => [qw(opaque int*)],
    MXKVStoreInitEx           => [@KEYED],
    MXKVStorePushEx           => [@KEYED, qw(int)],
    MXKVStorePullWithSparseEx => [@KEYED, qw(int bool)],
    MXKVStorePullRowSparseEx  => [@KEYED, qw(opaque* int)],
    MXKVStoreSetUpdaterEx     => [qw(opaque opaque opaque opaque)],
);

1;
