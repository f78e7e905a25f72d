package org.apache.mxnet
package io

/** Cuts arrays into batches, along the axis N of each one's layout. The arrays may be closed once
  * it is made. With `shuffle` each epoch has a new order, which follows `Random.seed`.
  *
  * `lastBatchHandle` decides about examples that do not fill a batch: "pad" tops them up with the
  * epoch's first examples, "discard" drops them, and "roll_over" opens the next epoch with them.
  */
final class NDArrayIter(
    data: IndexedSeq[(DataDesc, NDArray)],
    label: IndexedSeq[(DataDesc, NDArray)],
    dataBatchSize: Int,
    shuffle: Boolean,
    lastBatchHandle: String
) extends DataIter
    with NativeResource:

  /** One array takes the name as it is. Several are `data_0`, `data_1` and so on. */
  def this(
      data: IndexedSeq[NDArray],
      label: IndexedSeq[NDArray] = IndexedSeq.empty,
      dataBatchSize: Int = 1,
      shuffle: Boolean = false,
      lastBatchHandle: String = "pad",
      dataName: String = "data",
      labelName: String = "softmax_label"
  ) = this(
    NDArrayIter.named(dataName, data),
    NDArrayIter.named(labelName, label),
    dataBatchSize,
    shuffle,
    lastBatchHandle
  )

  /** For Java. */
  def this(data: NDArray, label: NDArray, dataBatchSize: Int, shuffle: Boolean) = this(
    IndexedSeq(data), Option(label).toIndexedSeq, dataBatchSize, shuffle,
    "pad", "data", "softmax_label"
  )

  require(data.nonEmpty, "there are no data arrays")
  require(dataBatchSize >= 1, s"the batch size is $dataBatchSize; expected at least 1")
  require(
    Seq("pad", "discard", "roll_over").contains(lastBatchHandle),
    s"lastBatchHandle is '$lastBatchHandle'; expected pad, discard or roll_over"
  )

  private final class Source(described: DataDesc, whole: NDArray):
    private val axis = DataDesc.getBatchAxis(Option(described.layout))
    private val array = own(whole.detach())
    private val shape = whole.shape
    val count: Int = shape(axis)
    val desc: DataDesc = described.copy(shape = Shape(shape.toVector.updated(axis, dataBatchSize)))
    require(
      described.dtype == whole.dtype && described.shape.length == shape.length &&
        Shape(described.shape.toVector.updated(axis, count)) == shape,
      s"$described does not describe an array of ${whole.dtype} $shape"
    )

    def take(rows: NDArray): NDArray =
      NDArray.api.take(array, rows.asInContext(array.context), axis = Some(axis)).head

  private val dataSources = data.map(Source(_, _))
  private val labelSources = label.map(Source(_, _))

  /** The number of examples. */
  val numData: Int = dataSources.head.count
  require(
    (dataSources ++ labelSources).forall(_.count == numData),
    "the arrays differ in their numbers of examples: " +
      (dataSources ++ labelSources).map(s => s"${s.desc.name} has ${s.count}").mkString(", ")
  )

  private var order = Array.empty[Int] // This epoch's examples, after any that rolled over.
  private var carried = 0
  private var position = 0
  reset()

  override def batchSize: Int = dataBatchSize
  override def provideDataDesc: IndexedSeq[DataDesc] = dataSources.map(_.desc)
  override def provideLabelDesc: IndexedSeq[DataDesc] = labelSources.map(_.desc)

  override def reset(): Unit = synchronized:
    val rollsOver = lastBatchHandle == "roll_over" && !hasNext
    startEpoch(if rollsOver then order.drop(position) else Array.empty)

  /** Starts the next epoch, and forgets the examples that would roll over into it. */
  def hardReset(): Unit = synchronized(startEpoch(Array.empty))

  private def startEpoch(leftOver: Array[Int]): Unit =
    val inOrder = Array.range(0, numData)
    order = leftOver ++ (if shuffle && numData > 1 then shuffled(inOrder) else inOrder)
    carried = leftOver.length
    position = 0
    currentBatch = None

  private def shuffled(rows: Array[Int]): Array[Int] = ResourceScope.using():
    NDArray.api.shuffle(NDArray.array(rows, Shape(rows.length), Context.cpu())).head.toIntArray

  override def hasNext: Boolean = synchronized:
    order.length - position >= (if lastBatchHandle == "pad" then 1 else dataBatchSize)

  /** A batch's `pad` counts the examples that were added to it, or carried over into it. */
  override def next(): DataBatch = synchronized:
    requireOpen()
    if !hasNext then throw new NoSuchElementException("the epoch is over; call reset")
    val rows = Array.tabulate(dataBatchSize)(offset => order((position + offset) % order.length))
    val added = (position + dataBatchSize - order.length).max(0)
    val pad = if position == 0 then added + carried else added
    val batch = ResourceScope.using():
      val index = NDArray.array(rows, Shape(rows.length), Context.cpu())
      val examples = rows.toIndexedSeq.map(_.toLong)
      DataBatch(dataSources.map(_.take(index)), labelSources.map(_.take(index)), examples, pad)
    position += dataBatchSize
    currentBatch = Some(batch)
    batch

object NDArrayIter:
  /** Makes an iterator whose arrays each have a name of their own. */
  final class Builder:
    private var data, label = IndexedSeq.empty[(DataDesc, NDArray)]
    private var batchSize = 1
    private var shuffle = false
    private var lastBatch = "pad"

    def addData(name: String, array: NDArray): Builder = { data ++= one(name, array); this }
    def addLabel(name: String, array: NDArray): Builder = { label ++= one(name, array); this }
    def setBatchSize(size: Int): Builder = { batchSize = size; this }
    def setShuffle(shuffles: Boolean): Builder = { shuffle = shuffles; this }
    def setLastBatchHandle(handle: String): Builder = { lastBatch = handle; this }

    def build(): NDArrayIter = new NDArrayIter(data, label, batchSize, shuffle, lastBatch)

    private def one(name: String, array: NDArray) = named(name, IndexedSeq(array))

  private def named(name: String, arrays: IndexedSeq[NDArray]): IndexedSeq[(DataDesc, NDArray)] =
    for (array, index) <- Option(arrays).toIndexedSeq.flatten.zipWithIndex yield
      DataDesc(if arrays.size == 1 then name else s"${name}_$index", array.shape, array.dtype) ->
        array
