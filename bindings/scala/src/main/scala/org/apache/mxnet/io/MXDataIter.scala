package org.apache.mxnet
package io

/** An iterator of the native library, from [[IO]]. It reads ahead on a thread of its own. */
final class MXDataIter private[mxnet] (source: NativeObject, dataName: String, labelName: String)
    extends DataIter
    with NativeResource:
  own(source)

  // Whether the library has another batch, if it has been asked since `next`.
  private var lookahead: Option[Boolean] = None

  // Only a batch tells its shapes. The first one stays due.
  private val (dataDesc, labelDesc) = ResourceScope.using():
    if !hasNext then throw MXNetError("the iterator has no batches")
    val (data, label) = (fetch("MXDataIterGetData"), fetch("MXDataIterGetLabel"))
    (DataDesc(dataName, data.shape, data.dtype), DataDesc(labelName, label.shape, label.dtype))

  override def provideDataDesc: IndexedSeq[DataDesc] = IndexedSeq(dataDesc)
  override def provideLabelDesc: IndexedSeq[DataDesc] = IndexedSeq(labelDesc)
  override def batchSize: Int = dataDesc.shape.head

  override def reset(): Unit = alone:
    Native.call("MXDataIterBeforeFirst", source)
    lookahead = None
    currentBatch = None

  override def hasNext: Boolean = alone:
    if lookahead.isEmpty then lookahead = Some(Native.get("MXDataIterNext", source).int != 0)
    lookahead.get

  override def next(): DataBatch = alone:
    if !hasNext then throw new NoSuchElementException("the epoch is over; call reset")
    lookahead = None
    val count = Out()
    val index = Copied(_.longs(count.long.toInt))
    Native.call("MXDataIterGetIndex", source, index, count)
    val batch = DataBatch(
      IndexedSeq(fetch("MXDataIterGetData")),
      IndexedSeq(fetch("MXDataIterGetLabel")),
      index.value.toIndexedSeq,
      Native.get("MXDataIterGetPadNum", source).int
    )
    currentBatch = Some(batch)
    batch

  private def fetch(function: String) = NDArray.adopt(Native.get(function, source).pointer)

  private def alone[A](body: => A): A =
    requireOpen()
    source.exclusively(body)
