package org.apache.mxnet
package infer

import java.util.concurrent.atomic.AtomicInteger

/** Runs PREFIX-symbol.json with PREFIX-EPOCH.params. Any number of threads may share one.
  *
  * Inputs come in the order of `inputDescriptors`, and are converted to their dtypes. The batch may
  * have any size, as may an axis that is described as -1. A layout without N describes one example,
  * and the batch axis goes in front of it. Calls take turns over the `contexts`.
  */
class Predictor(
    modelPathPrefix: String,
    inputDescriptors: IndexedSeq[DataDesc],
    contexts: Array[Context] = Array(Context.cpu()),
    epoch: Option[Int] = Some(0)
) extends NativeResource:
  require(contexts.nonEmpty, "a predictor needs a context")
  private val home = contexts.head
  private val turn = AtomicInteger()

  /** The descriptors, each with a batch axis. */
  private[infer] val inputs = inputDescriptors.map: desc =>
    if desc.layout == Layout.UNDEFINED || desc.layout.contains('N') then desc
    else desc.copy(shape = Shape(1) ++ desc.shape, layout = "N" + desc.layout)

  private val models = own(ResourceScope.using()(contexts.toVector.map(load)))

  private def load(ctx: Context): TrainedModel =
    val params = Model.epochPath(modelPathPrefix, epoch.getOrElse(0))
    val model = TrainedModel.load(Model.symbolPath(modelPathPrefix), params, ctx)
    val names = inputs.map(_.name)
    require(
      model.inputNames.forall(names.contains),
      s"the descriptors name ${names.mkString(", ")}, but the inputs that $params leaves " +
        s"without values are ${model.inputNames.mkString(", ")}"
    )
    model

  /** The outputs' names, and their shapes for inputs just as they are described. */
  lazy val outputShapes: IndexedSeq[(String, Shape)] = ResourceScope.using():
    val zeros = inputs.map(desc => NDArray.zeros(Shape(desc.shape.toVector.map(_.abs))))
    models.head.outputNames.zip(predictWithNDArray(zeros).map(_.shape))

  /** From and to flat arrays of `Float` or `Double`. Their lengths tell the batch size. */
  def predict[T](input: IndexedSeq[Array[T]]): IndexedSeq[Array[T]] = ResourceScope.using():
    val outputs = predictWithNDArray(shaped(input))
    outputs.map(Predictor.valuesLike(input.head, _))

  /** The outputs are new arrays, on the first context. */
  def predictWithNDArray(inputBatch: IndexedSeq[NDArray]): IndexedSeq[NDArray] =
    requireOpen()
    requireCount(inputBatch.size)
    ResourceScope.using():
      val named = inputs.lazyZip(inputBatch).map((desc, array) => desc.name -> fitted(desc, array))
      val model = models(Math.floorMod(turn.getAndIncrement(), models.size))
      model.predict(named.toMap).map(_.asInContext(home))

  private def fitted(desc: DataDesc, array: NDArray): NDArray =
    val wanted = desc.shape.toVector.updated(batchAxis(desc), -1)
    val shape = array.shape
    val isOneExample = batchAxis(desc) == 0 && shape.length == wanted.size - 1
    val sizes = if isOneExample then 1 +: shape.toVector else shape.toVector
    require(
      wanted.corresponds(sizes)((size, found) => size == -1 || size == found),
      s"${desc.name} has shape $shape; expected ${Shape(wanted)}, where -1 is any size"
    )
    val batch = if isOneExample then array.reshape(Shape(sizes)) else array
    if batch.dtype == desc.dtype then batch else batch.asType(desc.dtype)

  private[infer] def shaped[T](input: IndexedSeq[Array[T]]): IndexedSeq[NDArray] =
    requireCount(input.size)
    inputs.indices.map: index =>
      val (desc, values) = (inputs(index), input(index))
      val example = Shape(desc.shape.toVector.updated(batchAxis(desc), 1))
      require(example.toVector.forall(_ > 0), s"${desc.name} has no fixed shape; give an NDArray")
      require(
        values.length > 0 && values.length % example.product == 0,
        s"${desc.name} has ${values.length} values; each example needs ${example.product}"
      )
      val shape = Shape(example.toVector.updated(batchAxis(desc), values.length / example.product))
      (values: Any) match
        case floats: Array[Float]   => NDArray.array(floats, shape, Context.cpu())
        case doubles: Array[Double] => NDArray.array(doubles, shape, Context.cpu())
        case _ => throw IllegalArgumentException(s"${desc.name} must hold Float or Double")

  private def batchAxis(desc: DataDesc) = DataDesc.getBatchAxis(Some(desc.layout))

  private def requireCount(count: Int): Unit =
    require(count == inputs.size, s"got $count arrays for ${inputs.map(_.name).mkString(", ")}")

object Predictor:
  private[infer] def valuesLike[T](model: Array[T], array: NDArray): Array[T] =
    val values: Any = (model: Any) match
      case _: Array[Double] => array.toFloat64Array
      case _                => array.toArray
    values.asInstanceOf[Array[T]]
