package org.apache.mxnet

import scala.annotation.varargs
import scala.collection.immutable.ListMap

/** Some examples. `index` identifies them, and the last `pad` only fill the batch. The descriptions
  * are null unless they differ from the iterator's, as they do between buckets.
  */
class DataBatch(
    val data: IndexedSeq[NDArray],
    val label: IndexedSeq[NDArray] = IndexedSeq.empty,
    val index: IndexedSeq[Long] = IndexedSeq.empty,
    val pad: Int = 0,
    val bucketKey: AnyRef = null,
    providedDataDesc: IndexedSeq[DataDesc] = null,
    providedLabelDesc: IndexedSeq[DataDesc] = null
) extends AutoCloseable:
  /** For Java. */
  def this(data: Array[NDArray], label: Array[NDArray]) =
    this(data.toIndexedSeq, label.toIndexedSeq, IndexedSeq.empty, 0, null, null, null)

  def provideDataDesc: IndexedSeq[DataDesc] = providedDataDesc
  def provideLabelDesc: IndexedSeq[DataDesc] = providedLabelDesc
  def provideData: ListMap[String, Shape] = Option(providedDataDesc).map(DataDesc.shapes).orNull
  def provideLabel: ListMap[String, Shape] = Option(providedLabelDesc).map(DataDesc.shapes).orNull

  /** Closes the arrays. */
  override def close(): Unit = Seq(data, label).filter(_ != null).flatten.foreach(_.close())

  def dispose(): Unit = close()

object DataBatch:
  /** The constructor's arguments one by one, which suits Java. */
  final class Builder:
    private var data, label = IndexedSeq.empty[NDArray]
    private var index = IndexedSeq.empty[Long]
    private var pad = 0

    @varargs def setData(arrays: NDArray*): Builder = { data = arrays.toVector; this }
    @varargs def setLabel(arrays: NDArray*): Builder = { label = arrays.toVector; this }
    @varargs def setIndex(examples: Long*): Builder = { index = examples.toVector; this }
    def setPad(count: Int): Builder = { pad = count; this }

    def build(): DataBatch =
      require(data.nonEmpty, "a batch needs data; call setData")
      new DataBatch(data, label, index, pad)

/** One epoch of batches after each `reset`. A batch has new arrays, which belong to the scope in
  * which `next` is called.
  */
abstract class DataIter extends Iterator[DataBatch]:
  def reset(): Unit
  def batchSize: Int
  def provideDataDesc: IndexedSeq[DataDesc]
  def provideLabelDesc: IndexedSeq[DataDesc]

  def provideData: ListMap[String, Shape] = DataDesc.shapes(provideDataDesc)
  def provideLabel: ListMap[String, Shape] = DataDesc.shapes(provideLabelDesc)
  def defaultBucketKey: AnyRef = null

  /** The batch that `next` gave last, for the four getters. An iterator may leave it unset. */
  protected var currentBatch: Option[DataBatch] = None

  def getData(): IndexedSeq[NDArray] = current.data
  def getLabel(): IndexedSeq[NDArray] = current.label
  def getIndex(): IndexedSeq[Long] = current.index
  def getPad(): Int = current.pad

  private def current =
    currentBatch.getOrElse(throw IllegalStateException("there is no current batch; call next"))

/** Data that can be gone through any number of times, each with an iterator of its own. */
abstract class DataPack extends Iterable[DataBatch]:
  override def iterator: DataIter

  // A collection would list its elements.
  override def toString: String = "<DataPack>"
