package org.apache.mxnet

import java.lang.foreign.{Arena, MemorySegment}
import java.lang.foreign.ValueLayout.{JAVA_BYTE, JAVA_DOUBLE, JAVA_FLOAT, JAVA_INT, JAVA_LONG}
import scala.annotation.varargs
import scala.jdk.CollectionConverters.*
import scala.util.Using

/** An array on some device. Operations return at once, and reading a value waits for them.
  * Two arrays are equal if their shapes and values are.
  */
class NDArray private[mxnet] (handle: Handle) extends Operand[NDArray](handle):
  def shape: Shape = NDArray.shapeOf(this)
  def size: Int = shape.product
  def dtype: DType = DType(Native.get("MXNDArrayGetDType", this).int)
  def sparseFormat: SparseFormat = SparseFormat.DEFAULT
  final def isSparse: Boolean = sparseFormat != SparseFormat.DEFAULT

  def context: Context =
    val kind, number = Out()
    Native.call("MXNDArrayGetContext", this, kind, number)
    Context.fromCode(kind.int, number.int)

  /** Waits for the work that writes this array, and throws if that failed. */
  def waitToRead(): Unit = Native.call("MXNDArrayWaitToRead", this)

  /** A copy of the values in row-major order. This and the next four convert from any dtype. */
  def toArray: Array[Float] = read(DType.Float32)(_.toArray(JAVA_FLOAT))
  def toFloat64Array: Array[Double] = read(DType.Float64)(_.toArray(JAVA_DOUBLE))
  def toIntArray: Array[Int] = read(DType.Int32)(_.toArray(JAVA_INT))
  def toLongArray: Array[Long] = read(DType.Int64)(_.toArray(JAVA_LONG))

  /** An int8 array's values, or any other's as uint8. */
  def toByteArray: Array[Byte] = read(byteType)(_.toArray(JAVA_BYTE))

  /** The value of an array of one element. */
  def toScalar: Float = toFloat64Scalar.toFloat

  def toFloat64Scalar: Double =
    require(shape.elementCount == 1, s"an array of shape $shape is not a scalar")
    toFloat64Array(0)

  def set(value: Double): NDArray =
    NDArray.invoke("_set_value", Nil, Map("src" -> NDArray.scalar(value)), Seq(this)).head

  def set(other: NDArray): NDArray = other.copyTo(this)

  /** Overwrites every element, in row-major order, converting the values to this array's dtype. */
  def set(values: Array[Float]): NDArray = write(DType.Float32, MemorySegment.ofArray(values))
  def set(values: Array[Double]): NDArray = write(DType.Float64, MemorySegment.ofArray(values))
  def set(values: Array[Int]): NDArray = write(DType.Int32, MemorySegment.ofArray(values))
  def set(values: Array[Long]): NDArray = write(DType.Int64, MemorySegment.ofArray(values))

  /** The bytes count as unsigned, unless this array is int8. */
  def set(values: Array[Byte]): NDArray = write(byteType, MemorySegment.ofArray(values))

  private def byteType = if dtype == DType.Int8 then DType.Int8 else DType.UInt8

  private def read[A](as: DType)(convert: MemorySegment => A): A =
    if isSparse then Using.resource(toDense)(_.read(as)(convert))
    else if dtype != as then Using.resource(asType(as))(_.read(as)(convert))
    else
      val count = size.toLong
      Using.resource(Arena.ofConfined()): arena =>
        val buffer = arena.allocate(count * as.numOfBytes, 8)
        Native.call("MXNDArraySyncCopyToCPU", this, buffer, count)
        convert(buffer)

  private def write(as: DType, values: MemorySegment): NDArray =
    val count = values.byteSize / as.numOfBytes
    require(count == shape.elementCount, s"got $count values for an array of shape $shape")
    if isSparse || dtype != as then
      Using.resource(NDArray.empty(shape, context, as))(_.write(as, values).copyTo(this))
    else
      Using.resource(Arena.ofConfined()): arena =>
        val buffer = arena.allocate(values.byteSize, 8).copyFrom(values)
        Native.call("MXNDArraySyncCopyFromCPU", this, buffer, count)
      this

  /** A view of the rows from `start` until `stop`. A view shares the memory, and keeps it alive. */
  def slice(start: Int, stop: Int): NDArray =
    view("MXNDArraySlice64", start.toLong, stop.toLong)

  def slice(range: (Int, Int)): NDArray = slice(range._1, range._2)

  /** A view of one row, which keeps the first axis. */
  def slice(index: Int): NDArray = slice(index, index + 1)

  /** A view of one row, without the first axis. */
  def at(index: Int): NDArray = view("MXNDArrayAt64", index.toLong)

  /** A view with another shape, in which 0 keeps a size and -1 stands for what is left. */
  def reshape(dims: Shape): NDArray = reshape(dims.toArray)

  def reshape(dims: Array[Int]): NDArray =
    view("MXNDArrayReshape64", dims.length, dims.map(_.toLong), false)

  private def view(function: String, arguments: Any*): NDArray =
    NDArray.adopt(Native.get(function, (this +: arguments)*).pointer, isNewMemory = false)

  /** A copy with the axes reversed. */
  def T: NDArray = unary("transpose")

  def copy(): NDArray = unary("_copy")

  /** Writes the values into `other`, whatever its device, dtype and storage, and returns it. */
  def copyTo(other: NDArray): NDArray =
    if other eq this then this else NDArray.invoke("_copyto", Seq(this), Map.empty, Seq(other)).head

  def copyTo(ctx: Context): NDArray = copyTo(
    if isSparse then SparseNDArray.zeros(sparseFormat, shape, ctx, dtype)
    else NDArray.empty(shape, ctx, dtype)
  )

  /** This array if it is on `ctx` already, and otherwise a copy there. */
  def asInContext(ctx: Context): NDArray = if context == ctx then this else copyTo(ctx)

  def asType(dtype: DType): NDArray = unary("Cast", "dtype" -> dtype)

  /** A dense copy. */
  def toDense: NDArray = unary("cast_storage", "stype" -> SparseFormat.DEFAULT)

  /** A sparse copy, which is row-sparse unless `format` says otherwise. */
  def toSparse(format: Option[SparseFormat] = None): SparseNDArray =
    val chosen = format.getOrElse(SparseFormat.ROW_SPARSE)
    require(chosen != SparseFormat.DEFAULT, "DEFAULT is not a sparse format; use toDense")
    unary("cast_storage", "stype" -> chosen).asInstanceOf[SparseNDArray]

  private def unary(operator: String, parameters: (String, Any)*): NDArray =
    Operator(operator).invoke(Seq(this), parameters, Nil).head

  /** The bytes that `NDArray.deserialize` reads. */
  def serialize(): Array[Byte] =
    val length = Out()
    Native.read("MXNDArraySaveRawBytes", this, length)(_.bytes(length.long))

  /** Makes this a variable of [[Autograd]]. `gradReq` is "write" or "add". */
  def attachGrad(gradReq: String): Unit =
    Using.resource(NDArray.zeros(shape, context, dtype)): buffer =>
      Autograd.markVariables(Seq(this), Seq(buffer), gradReq)

  def attachGrad(): Unit = attachGrad("write")

  /** A view of the gradient that `backward` writes. */
  def grad: NDArray =
    val gradient = Native.get("MXNDArrayGetGrad", this)
    if gradient.isNull then throw IllegalStateException("this array has no gradient; attach one")
    NDArray.adopt(gradient.pointer, isNewMemory = false)

  /** A view through which no gradient flows. */
  def detach(): NDArray = view("MXNDArrayDetach")

  def backward(): Unit = Autograd.backward(Seq(this))

  def +=(other: NDArray): NDArray = combine(Binary.Plus, other, Seq(this))
  def +=(other: Double): NDArray = withScalar(Binary.Plus.scalarRight, other, Seq(this))
  def -=(other: NDArray): NDArray = combine(Binary.Minus, other, Seq(this))
  def -=(other: Double): NDArray = withScalar(Binary.Minus.scalarRight, other, Seq(this))
  def *=(other: NDArray): NDArray = combine(Binary.Times, other, Seq(this))
  def *=(other: Double): NDArray = withScalar(Binary.Times.scalarRight, other, Seq(this))
  def /=(other: NDArray): NDArray = combine(Binary.Divide, other, Seq(this))
  def /=(other: Double): NDArray = withScalar(Binary.Divide.scalarRight, other, Seq(this))
  def %=(other: NDArray): NDArray = combine(Binary.Modulo, other, Seq(this))
  def %=(other: Double): NDArray = withScalar(Binary.Modulo.scalarRight, other, Seq(this))
  def **=(other: NDArray): NDArray = combine(Binary.Power, other, Seq(this))
  def **=(other: Double): NDArray = withScalar(Binary.Power.scalarRight, other, Seq(this))

  private[mxnet] def combine(operation: Binary, other: NDArray): NDArray =
    combine(operation, other, Nil)

  private[mxnet] def withScalar(operator: String, scalar: Double): NDArray =
    withScalar(operator, scalar, Nil)

  private def combine(operation: Binary, other: NDArray, out: Seq[NDArray]): NDArray =
    val staysSparse = (isSparse || other.isSparse) && shape == other.shape
    val operator = if staysSparse then operation.sameShapes else operation.broadcasting
    Operator(operator).invoke(Seq(this, other), Nil, out).head

  private def withScalar(operator: String, scalar: Double, out: Seq[NDArray]): NDArray =
    Operator(operator).invoke(Seq(this), Seq("scalar" -> NDArray.scalar(scalar)), out).head

  override def equals(other: Any): Boolean = other match
    case array: NDArray if array eq this => true
    case array: NDArray if !isDisposed && !array.isDisposed && shape == array.shape =>
      if dtype == DType.Int64 && array.dtype == DType.Int64 then
        toLongArray.sameElements(array.toLongArray)
      else toFloat64Array.corresponds(array.toFloat64Array)(_ == _)
    case _ => false

  override def hashCode: Int = if isDisposed then 0 else shape.hashCode

  override def toString: String =
    if isDisposed then "<NDArray, closed>"
    else
      val summary = s"<${getClass.getSimpleName} $shape $dtype on $context>"
      if isSparse || shape.elementCount > 1000 then summary else s"$valuesText\n$summary"

  private def valuesText: String =
    val values: Seq[Any] = dtype match
      case DType.Float64                                  => toFloat64Array.toSeq
      case DType.Float32 | DType.Float16 | DType.BFloat16 => toArray.toSeq
      case _                                              => toLongArray.toSeq
    if values.isEmpty then "[]"
    else
      val rank = shape.length
      val nested = (0 until rank).foldRight(values.map(_.toString)): (axis, items) =>
        val separator = if axis == rank - 1 then ", " else ",\n" + " " * (axis + 1)
        items.grouped(shape(axis)).map(_.mkString("[", separator, "]")).toSeq
      nested.head

/** Makes arrays, and has the operators: typed in `api`, `random`, `contrib`, `image` and `linalg`,
  * and untyped as members of its own. A context that is null is the default one.
  */
object NDArray extends NDArrayBase:
  /** Calls any operator by name. Without `outputs` it makes new arrays. */
  def invoke(
      operator: String,
      inputs: Seq[NDArray],
      parameters: Map[String, Any] = Map.empty,
      outputs: Seq[NDArray] = Nil
  ): NDArrayFuncReturn = Operator(operator).invoke(inputs, parameters, outputs)

  /** Waits for all pending work, and throws if any failed. */
  def waitall(): Unit = Native.call("MXNDArrayWaitAll")

  /** An array whose values are not yet set. */
  def empty(shape: Shape, ctx: Context = null, dtype: DType = DType.Float32): NDArray =
    val device = Context.orDefault(ctx)
    val created = Native.get(
      "MXNDArrayCreateEx64", shape.toArray.map(_.toLong), shape.length,
      device.deviceTypeid, device.deviceId, 0, dtype.id
    )
    adopt(created.pointer)

  def empty(shape: Shape): NDArray = empty(shape, null)
  @varargs def empty(shape: Int*): NDArray = empty(Shape(shape))
  def empty(ctx: Context, shape: Int*): NDArray = empty(Shape(shape), ctx)

  def zeros(shape: Shape, ctx: Context = null, dtype: DType = DType.Float32): NDArray =
    full(shape, 0, ctx, dtype)

  def zeros(shape: Shape): NDArray = zeros(shape, null)
  @varargs def zeros(shape: Int*): NDArray = zeros(Shape(shape))
  def zeros(ctx: Context, shape: Int*): NDArray = zeros(Shape(shape), ctx)

  def ones(shape: Shape, ctx: Context = null, dtype: DType = DType.Float32): NDArray =
    full(shape, 1, ctx, dtype)

  def ones(shape: Shape): NDArray = ones(shape, null)
  @varargs def ones(shape: Int*): NDArray = ones(Shape(shape))
  def ones(ctx: Context, shape: Int*): NDArray = ones(Shape(shape), ctx)

  def full(
      shape: Shape,
      value: Double,
      ctx: Context = null,
      dtype: DType = DType.Float32
  ): NDArray = filled(shape, ctx, dtype)(_.set(value))

  /** A copy of the values, with their dtype. Bytes become uint8. */
  def array(values: HostArray, shape: Shape, ctx: Context = null): NDArray = values match
    case floats: Array[Float]   => filled(shape, ctx, DType.Float32)(_.set(floats))
    case doubles: Array[Double] => filled(shape, ctx, DType.Float64)(_.set(doubles))
    case ints: Array[Int]       => filled(shape, ctx, DType.Int32)(_.set(ints))
    case longs: Array[Long]     => filled(shape, ctx, DType.Int64)(_.set(longs))
    case bytes: Array[Byte]     => filled(shape, ctx, DType.UInt8)(_.set(bytes))

  def array(values: HostArray, shape: Shape): NDArray = array(values, shape, null)

  /** A copy of arrays that are nested to any depth, and all of one length at each. */
  def toNDArray(nested: Array[?], ctx: Context = null): NDArray =
    def gather(level: Seq[Any], sizes: Vector[Int]): NDArray =
      val lengths = level.map(java.lang.reflect.Array.getLength).distinct
      require(lengths.size == 1, s"axis ${sizes.size} has the sizes ${lengths.mkString(", ")}")
      val shape = sizes :+ lengths.head
      level.head match
        case items: Array[AnyRef] if items.nonEmpty && items.head.isInstanceOf[Array[?]] =>
          gather(level.flatMap(_.asInstanceOf[Array[AnyRef]]), shape)
        case _: (Array[Float] | Array[Double] | Array[Int] | Array[Long] | Array[Byte]) =>
          val element = level.head.getClass.getComponentType
          val flat = java.lang.reflect.Array.newInstance(element, Shape(shape).product)
          for (row, index) <- level.zipWithIndex do
            System.arraycopy(row, 0, flat, index * lengths.head, lengths.head)
          array(flat.asInstanceOf[HostArray], Shape(shape), ctx)
        case other =>
          throw IllegalArgumentException(s"${other.getClass.getSimpleName} holds no numbers")
    gather(Seq(nested), Vector.empty)

  private def filled(shape: Shape, ctx: Context, dtype: DType)(fill: NDArray => NDArray) =
    ResourceScope.using()(fill(empty(shape, ctx, dtype)))

  /** From `start` until `stop`, or without a `stop` from 0 until `start`. */
  def arange(
      start: Double,
      stop: Option[Real] = None,
      step: Double = 1,
      repeat: Int = 1,
      ctx: Context = null,
      dType: DType = DType.Float32
  ): NDArray = invoke("_arange", Nil, range(start, stop, step, repeat, dType) + ("ctx" -> ctx)).head

  /** Joins arrays along an axis. */
  def concatenate(arrays: Iterable[NDArray], axis: Int = 0): NDArray =
    invoke("Concat", arrays.toSeq, Map("dim" -> axis)).head

  @varargs def concatenate(arrays: NDArray*): NDArray = concatenate(arrays, 0)

  /** Fills each row of `out` with zeros, and a one at that row's index. */
  def onehotEncode(indices: NDArray, out: NDArray): NDArray =
    invoke("_onehot_encode", Seq(indices, out), Map.empty, Seq(out)).head

  /** Writes a file that every language's `load` reads. If that fails, the old file stays whole. */
  def save(fname: String, data: Named[NDArray]): Unit =
    val (names, arrays) = Named.entries(data).unzip
    Native.call("MXNDArraySave", fname, arrays.size, arrays, names)

  def save(fname: String, data: Array[NDArray]): Unit =
    Native.call("MXNDArraySave", fname, data.length, data.toSeq, null)

  def save(fname: String, data: collection.Seq[NDArray]): Unit = save(fname, data.toArray)
  def save(fname: String, data: java.util.List[NDArray]): Unit = save(fname, data.asScala.toArray)

  /** The names, if the file has any, and the arrays. */
  def load(fname: String): (Array[String], Array[NDArray]) =
    val count, nameCount = Out()
    val (arrays, names) = (Copied(_.pointers(count.int)), Copied(_.strings(nameCount.int)))
    Native.call("MXNDArrayLoad", fname, count, arrays, nameCount, names)
    (names.value.toArray, adoptAll(arrays.value).toArray)

  def load2Array(fname: String): Array[NDArray] = load(fname)._2

  def load2Map(fname: String): Map[String, NDArray] = ResourceScope.using():
    val (names, arrays) = load(fname)
    require(names.length == arrays.length, s"the arrays in $fname have no names")
    collection.immutable.VectorMap.from(names.zip(arrays))

  def deserialize(bytes: Array[Byte]): NDArray =
    adopt(Native.get("MXNDArrayLoadFromRawBytes", bytes, bytes.length.toLong).pointer)

  /** Takes over a handle that the library gave. */
  private[mxnet] def adopt(pointer: MemorySegment, isNewMemory: Boolean = true): NDArray =
    val format = Native.get("MXNDArrayGetStorageType", pointer).int
    if format > 0 then
      new SparseNDArray(Handle(pointer, "MXNDArrayFree"), SparseFormat.values(format))
    else new NDArray(Handle(pointer, "MXNDArrayFree", if isNewMemory then bytesOf(pointer) else 0))

  /** The same for a list, in which null stays null. */
  private[mxnet] def adoptAll(list: IndexedSeq[MemorySegment]): IndexedSeq[NDArray] =
    list.map(pointer => if pointer.address == 0 then null else adopt(pointer))

  private def bytesOf(pointer: MemorySegment): Long =
    sizesOf(pointer).product * DType(Native.get("MXNDArrayGetDType", pointer).int).numOfBytes

  private def sizesOf(array: NDArray | MemorySegment): Array[Long] =
    val rank = Out()
    Native.read("MXNDArrayGetShapeEx64", array, rank)(_.longs(rank.int.max(0)))

  private def shapeOf(array: NDArray): Shape =
    val sizes = sizesOf(array)
    require(sizes.forall(_.isValidInt), s"an Int cannot hold the sizes ${sizes.mkString(", ")}")
    Shape(sizes.map(_.toInt))

  // A whole number goes as an integer, which an integer array takes exactly.
  private def scalar(value: Double): Any =
    if value.isWhole && value.abs < 1e18 && !value.equals(-0.0) then value.toLong else value: Any

/** The arrays of the JVM that an [[NDArray]] can be made from. */
type HostArray = Array[Float] | Array[Double] | Array[Int] | Array[Long] | Array[Byte]
