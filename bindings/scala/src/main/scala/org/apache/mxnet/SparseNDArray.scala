package org.apache.mxnet

import scala.annotation.static
import scala.util.Using

/** How an array is stored. `id` is the C API's code, and `name` is what operators take. */
final case class SparseFormat private (name: String, id: Int):
  override def toString: String = name

object SparseFormat:
  @static val DEFAULT: SparseFormat = new SparseFormat("default", 0)
  @static val ROW_SPARSE: SparseFormat = new SparseFormat("row_sparse", 1)
  @static val CSR: SparseFormat = new SparseFormat("csr", 2)

  val values: Seq[SparseFormat] = Seq(DEFAULT, ROW_SPARSE, CSR)

/** An array that stores only some rows, or only some elements of each row. */
final class SparseNDArray private[mxnet] (handle: Handle, override val sparseFormat: SparseFormat)
    extends NDArray(handle):

  /** A copy of the stored values. */
  def getData: NDArray = NDArray.adopt(Native.get("MXNDArrayGetDataNDArray", this).pointer)

  /** A copy of the stored rows' numbers, or for CSR of each value's column. */
  def getIndices: NDArray = part(if sparseFormat == SparseFormat.CSR then 1 else 0)

  /** A copy of where each row of a CSR array begins among the values. */
  def getIndptr: NDArray =
    require(sparseFormat == SparseFormat.CSR, s"a $sparseFormat array has no indptr")
    part(0)

  private def part(index: Int) =
    NDArray.adopt(Native.get("MXNDArrayGetAuxNDArray", this, index).pointer)

  /** A copy of some rows of a CSR array. */
  override def slice(start: Int, stop: Int): NDArray =
    NDArray.invoke("slice", Seq(this), Map("begin" -> Shape(start), "end" -> Shape(stop))).head

object SparseNDArray:
  def zeros(
      format: SparseFormat,
      shape: Shape,
      ctx: Context = null,
      dtype: DType = DType.Float32
  ): SparseNDArray =
    require(format != SparseFormat.DEFAULT, "DEFAULT is not a sparse format; use NDArray.zeros")
    val device = Context.orDefault(ctx)
    val parts = if format == SparseFormat.CSR then 2 else 1
    val created = Native.get(
      "MXNDArrayCreateSparseEx64", format.id, shape.toArray.map(_.toLong), shape.length,
      device.deviceTypeid, device.deviceId, 0, dtype.id,
      parts, Array.fill(parts)(DType.Int64.id), Array.fill(parts)(1), Array.fill(parts)(0L)
    )
    NDArray.adopt(created.pointer).asInstanceOf[SparseNDArray]

  /** Row `i` has the values and columns from `indptr(i)` until `indptr(i + 1)`. */
  def csrMatrix(
      data: HostArray,
      indices: HostArray,
      indptr: HostArray,
      shape: Shape,
      ctx: Context = null
  ): SparseNDArray = ResourceScope.using():
    assemble(SparseFormat.CSR, shape, ctx, vector(data), vector(indptr), vector(indices))

  /** `data` has the rows whose ascending numbers are `indices`. */
  def rowSparseArray(
      data: NDArray,
      indices: NDArray,
      shape: Shape,
      ctx: Context = null
  ): SparseNDArray =
    ResourceScope.using()(assemble(SparseFormat.ROW_SPARSE, shape, ctx, data, indices))

  /** The same from nested arrays. */
  def rowSparseArray(
      data: Array[?],
      indices: HostArray,
      shape: Shape,
      ctx: Context
  ): SparseNDArray =
    ResourceScope.using()(rowSparseArray(NDArray.toNDArray(data), vector(indices), shape, ctx))

  /** A copy of a row-sparse array with only the given rows. */
  def retain(array: SparseNDArray, indices: HostArray): SparseNDArray = ResourceScope.using():
    val rows = vector(indices).asInContext(array.context)
    NDArray.invoke("_sparse_retain", Seq(array, rows)).head.asInstanceOf[SparseNDArray]

  private def vector(values: HostArray): NDArray =
    NDArray.array(values, Shape(java.lang.reflect.Array.getLength(values)))

  private def assemble(
      format: SparseFormat,
      shape: Shape,
      ctx: Context,
      data: NDArray,
      indices: NDArray*
  ): SparseNDArray =
    val array = zeros(format, shape, ctx, data.dtype)
    for (part, number) <- indices.zipWithIndex do
      Using.resource(part.asType(DType.Int64)):
        Native.call("MXNDArraySyncCopyFromNDArray", array, _, number)
    Native.call("MXNDArraySyncCopyFromNDArray", array, data, -1)
    Native.call("MXNDArraySyncCheckFormat", array, true)
    array
